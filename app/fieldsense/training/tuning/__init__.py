"""Tuning a learner on unseen groups, then fitting it."""

from fieldsense.training.tuning.supervised import fit_classifier, fit_regressor
from fieldsense.training.tuning.task import Fit, Samples
from fieldsense.tuners import Budget, Method, check_method

__all__ = ["Budget", "Fit", "Method", "Samples", "check_method", "fit_classifier", "fit_regressor"]
