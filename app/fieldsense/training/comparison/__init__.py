"""A domain's paper beside its baselines and our default, on the same folds with equal budgets."""

from fieldsense.training.comparison.results import Result
from fieldsense.training.comparison.running import compare, run_comparison
from fieldsense.training.comparison.study import Study, make_study

__all__ = ["Result", "Study", "compare", "make_study", "run_comparison"]
