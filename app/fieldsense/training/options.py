"""What a caller may choose about training, evaluating and comparing. Each kind of job adds its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fieldsense.classification.options import ClassifierOptions
from fieldsense.datasets.options import DatasetOptions, LabelOptions
from fieldsense.forecasting.options import BacktestOptions, PlantOptions
from fieldsense.options import Options, option
from fieldsense.teaching.options import UpdateOptions

LAST_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class RecipeOptions(Options):
    """The method."""

    recipe: Literal["best", "paper"] = option("best", "our default, or the published method")
    features: str | None = option(None, "in place of the recipe's features", metavar="NAME")
    learner: str | None = option(None, "in place of the recipe's learner", metavar="NAME")
    tuner: str | None = option(None, "in place of the recipe's tuner", metavar="NAME")
    kernel: str | None = option(None, "in place of the recipe's kernel", metavar="NAME")
    seed: int = option(0, "the same seed and data give the same model", low=0, high=LAST_SEED)


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """The comparison."""

    protocol: Literal["groups", "paper"] = option(
        "groups", "test on unseen groups (default), or use the paper's own, optimistic split"
    )
    rows: Sequence[str] = option(
        (), "paper, best or FEATURES:LEARNER:TUNER[:KERNEL], in place of the usual rows", name="row"
    )
    classes: Sequence[int] = option((), "only the N commonest classes", low=2)
    seeds: int | None = option(
        None, "fits of every row on each fold (default: 3, and fewer for best)", low=1, high=1000
    )
    trials: int | None = option(None, "every tuner's budget (default: the domain's)", low=1, high=1_000_000)
    seed: int = option(0, "draws the folds, and is the first seed", low=0, high=LAST_SEED)


TRAIN_OPTIONS = (RecipeOptions, ClassifierOptions, UpdateOptions, PlantOptions)
EVALUATE_OPTIONS = (LabelOptions, BacktestOptions)
COMPARE_OPTIONS = (StudyOptions, DatasetOptions, PlantOptions)
