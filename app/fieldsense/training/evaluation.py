"""Score a trained model on data of the user's choosing."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.media.tables import TableOptions
from fieldsense.model.classifier import Classifier
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.training.datasets import LabelOptions, read_datasets
from fieldsense.training.examples import Dataset, Example
from fieldsense.training.fingerprints import fingerprint
from fieldsense.training.forecasting import evaluate_forecaster
from fieldsense.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.training.parallel import Workers


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    outcomes: Outcomes | None = None


def evaluate(
    model: Model | str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    table: TableOptions | None = None,
    steps: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """A classifier's accuracy on a folder or manifest, or a forecaster's rolling back-test on a table."""
    model = model if isinstance(model, Model) else load(model)
    return run_evaluation(model, Path(data), Workers(jobs, progress), table=table, steps=steps).figures


def run_evaluation(
    model: Model,
    data: Path,
    workers: Workers,
    *,
    table: TableOptions | None = None,
    steps: int | None = None,
    labels: LabelOptions | None = None,
) -> Evaluation:
    named = {"model": model.name, "version": model.version}
    if model.predictor.input_kind == "table":
        options = table or TableOptions()
        return Evaluation(
            named
            | evaluate_forecaster(model.predictor, data, options=options, steps=1 if steps is None else steps)
        )
    if not isinstance(model.predictor, Classifier):
        raise UsageError(f"{model.name} was not trained by fieldsense, and cannot be evaluated by it")
    if table or steps:
        raise UsageError(f"steps and table options are for forecasts, not for {model.name}")
    dataset = read_datasets([data], None, labels, model.predictor.frontend.windowing)
    evaluation = _evaluate_classifier(model.predictor, dataset, workers)
    return Evaluation(named | evaluation.figures, evaluation.outcomes)


def _evaluate_classifier(classifier: Classifier, dataset: Dataset, workers: Workers) -> Evaluation:
    classifier.prepare()
    known = [example for example in dataset.examples if example.label in classifier.labels]
    strange = sorted({example.label for example in dataset.examples} - set(classifier.labels))
    if not known:
        raise UsageError(
            f"the model knows none of these labels ({', '.join(strange[:5])}); "
            f"it knows {', '.join(classifier.labels)}"
        )
    groups = {group: code for code, group in enumerate(sorted({example.group for example in known}))}
    results = workers.map("classifying", partial(_tested, classifier, groups), known)
    tested = [result for result in results if not isinstance(result, str)]
    warnings = dataset.warnings + [result for result in results if isinstance(result, str)]
    if not tested:
        raise UsageError(f"none of the {len(known)} files can be used; {results[0]}")
    if strange:
        left_out = len(dataset.examples) - len(known)
        warnings.append(
            f"{left_out} files are left out, since the model lacks their labels: {', '.join(strange)}"
        )
    if seen := int(np.isin([short_hash for _, short_hash in tested], classifier.seen).sum()):
        warnings.append(
            f"the model was trained on {seen} of these {len(tested)} files, so the figures flatter it"
        )
    outcomes = Outcomes.of(classifier.labels, [outcome for outcome, _ in tested])
    return Evaluation({**outcomes.figures(), "seen_in_training": seen, "warnings": warnings}, outcomes)


def _tested(classifier: Classifier, groups: dict[str, int], example: Example) -> tuple[Outcome, int] | str:
    try:
        signal = example.read(classifier.frontend)
    except (InputError, NotFoundError) as error:
        return f"skipped {example.name}: {error}"
    label, group = classifier.labels.index(example.label), groups[example.group]
    windows = classifier.frontend.describe(signal)
    return outcome_of(classifier, windows, name=example.name, label=label, group=group), fingerprint(
        signal
    ).short_hash
