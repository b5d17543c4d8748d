"""Classification as a job: how `train`, `evaluate` and `compare` reach classifiers."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.classifiers import compare_classifiers
from fieldsense.classification.options import ClassifierOptions
from fieldsense.classification.training.evaluation import evaluate_classifier
from fieldsense.classification.training.findings import Findings, Sample
from fieldsense.classification.training.trainer import train_classifier
from fieldsense.datasets.examples import Dataset
from fieldsense.datasets.options import LabelOptions
from fieldsense.datasets.reading import read_datasets
from fieldsense.detection.training.evaluation import evaluate_detector
from fieldsense.detection.training.report import detection_sections
from fieldsense.detection.training.time_scale import at_time_scale
from fieldsense.errors import UsageError
from fieldsense.features.pixels import GreyPixels
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.reports.classes import class_sections
from fieldsense.training.comparison.results import ComparisonResult
from fieldsense.training.comparison.study import Study
from fieldsense.training.job import Evaluated, Job, Trained
from fieldsense.training.plan import Plan
from fieldsense.tuners.method import KERNEL_LEARNERS, Method, check_method


class Classification(Job[ClassifierOptions, LabelOptions]):
    learning_options = ClassifierOptions
    testing_options = LabelOptions

    def check(self, plan: Plan) -> None:
        check_method(plan.method, regression=False)
        if isinstance(extractor := plan.domain.features[plan.features].extractor, GreyPixels):
            _check_for_pixels(plan.method, extractor.side**2)

    def train(
        self, plan: Plan, data: Sequence[Path], options: ClassifierOptions, workers: Workers
    ) -> Trained:
        plan, dataset = _read(plan, data, options)
        trained = train_classifier(plan, dataset, workers, options.precision)
        findings = Findings(outcomes=trained.outcomes, sample=Sample.of_training(trained.fitted))
        return Trained(
            trained.fitted.classifier,
            trained.card,
            lambda: {"classes": class_sections(findings)},
            trained.fitted.fit.history,
        )

    def evaluate(
        self, model: Model, data: Sequence[Path], options: LabelOptions, workers: Workers
    ) -> Evaluated:
        scanned = evaluate_detector(model, data, options, workers)
        figures: dict[str, Any] = {"warnings": []}
        sections: dict[str, Callable[[], Any]] = {}
        if isinstance(model.predictor, Classifier):
            dataset = read_datasets(data, None, options, model.predictor.frontend.windowing)
            figures, findings = evaluate_classifier(model.predictor, dataset, workers)
            sections["classes"] = partial(class_sections, findings)
        elif scanned is None:
            raise UsageError(
                f"{model.name} can be evaluated only on recordings with Raven or Audacity labels"
            )
        if scanned is not None:
            figures["detection"] = scanned.figures()
            figures["warnings"] = list(dict.fromkeys(figures["warnings"] + scanned.warnings))
            sections["detections"] = partial(detection_sections, scanned)
        return Evaluated(figures, lambda: {name: draw() for name, draw in sections.items()})

    def compare(
        self, study: Study, data: Sequence[Path], options: ClassifierOptions, workers: Workers
    ) -> ComparisonResult:
        best = study.domain.features[study.domain.recipes["best"].features]
        dataset = read_datasets(data, options.group_by, options, best.windowing)
        # The learners silence this warning themselves, but their filters undo each other across threads.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            result = compare_classifiers(study, dataset, workers)
        result.sections = lambda: {
            "classes": {role: class_sections(each) for role, each in result.findings.items()}
        }
        return result


JOB = Classification()


def _read(plan: Plan, data: Sequence[Path], options: ClassifierOptions) -> tuple[Plan, Dataset]:
    """The data set, and the plan moved to the pitch of its sounds if they lie outside the usual band."""

    def read(plan: Plan) -> Dataset:
        return read_datasets(data, options.group_by, options, plan.domain.features[plan.features].windowing)

    dataset = read(plan)
    moved, found = at_time_scale(plan, dataset)
    if moved is not plan:
        dataset = read(moved)
    dataset.warnings.extend(found)
    return moved, dataset


def _check_for_pixels(method: Method, pixels: int) -> None:
    """Raw pixels suit only the learners that keep a few patterns for each class."""
    if method.learner in ("elm", "elm-adaboost", "bp"):
        reason = f"needs {pixels:,} weights for each hidden node, so it would take gigabytes and hours"
    elif method.learner in ("svm", "knn") or (
        method.learner in KERNEL_LEARNERS and method.kernel != "linear"
    ):
        reason = f"would copy the training photos into the model file, {pixels:,} values for each"
    else:
        return
    raise UsageError(
        f"on raw pixels, {method.learner} {reason}; choose other features, or synergetic, lvq, rbf-network, "
        "or kelm or lssvm with the linear kernel"
    )
