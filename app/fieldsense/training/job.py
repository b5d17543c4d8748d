"""The protocol that `train`, `evaluate` and `compare` go through, whatever a domain predicts."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

from fieldsense.domains.declaration import Domain
from fieldsense.model.card import Card
from fieldsense.model.model import Model
from fieldsense.model.predictor import Predictor
from fieldsense.options import Options
from fieldsense.parallel.workers import Workers

if TYPE_CHECKING:
    from fieldsense.training.comparison.results import ComparisonResult
    from fieldsense.training.comparison.study import Study
    from fieldsense.training.plan import Plan

Sections: TypeAlias = Callable[[], Mapping[str, Any]]
"""Draws a job's part of a report. It is called only if one is asked for."""
Learning = TypeVar("Learning", bound=Options)
Testing = TypeVar("Testing", bound=Options)


class Trained(NamedTuple):
    predictor: Predictor
    card: Card
    """What the job found. `train` adds the recipe and the version."""
    sections: Sections
    history: tuple[float, ...]
    """The tuner's lowest loss after each trial."""


class Evaluated(NamedTuple):
    figures: Mapping[str, Any]
    sections: Sections


class Job(Protocol[Learning, Testing]):
    """A kind of job: classification or forecasting."""

    learning_options: type[Learning]
    """What `train` and `compare` take, beside the options that every job shares."""
    testing_options: type[Testing]
    """What `evaluate` takes."""

    def check(self, plan: "Plan") -> None:
        """Raise UsageError, before any file is read, if the plan cannot work."""

    def train(self, plan: "Plan", data: Sequence[Path], options: Learning, workers: Workers) -> Trained:
        """Measure the plan on held-out data, then fit it on everything."""

    def evaluate(self, model: Model, data: Sequence[Path], options: Testing, workers: Workers) -> Evaluated:
        """Score a trained model."""

    def compare(
        self, study: "Study", data: Sequence[Path], options: Learning, workers: Workers
    ) -> "ComparisonResult":
        """Fit and score every row of the study on the same folds."""


def job_of(domain: Domain) -> Job[Any, Any]:
    job: Job[Any, Any] = import_module(f"fieldsense.{domain.job}.job").JOB
    return job
