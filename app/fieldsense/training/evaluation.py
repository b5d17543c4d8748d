"""Score a trained model on data of the user's choosing."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.findings import Findings, Sample, evenly, few_of_each
from fieldsense.classification.training.fingerprints import fingerprint
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.datasets.examples import Dataset, Example
from fieldsense.datasets.reading import LabelOptions, read_datasets
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.forecasting.training.evaluation import Curves, evaluate_forecaster
from fieldsense.media.tables import TableOptions
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.progress import Progress, no_progress
from fieldsense.reports import check_report, write_evaluation_report

_SAMPLED_ROWS_A_FILE = 8


@dataclass(frozen=True)
class Evaluation:
    """`findings` and `curves` are for the report."""

    figures: dict[str, Any]
    findings: Findings | None = None
    curves: Curves = field(default_factory=dict)

    def write_report(self, path: Path, model: Model) -> None:
        write_evaluation_report(path, model, self.figures, self.findings, self.curves)


class _Tested(NamedTuple):
    outcome: Outcome
    short_hash: int
    rows: Floats | None


def evaluate(
    model: Model | str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    table: TableOptions | None = None,
    steps: int | None = None,
    report: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """A classifier's accuracy on a folder or manifest, or a forecaster's rolling back-test on a table."""
    model = model if isinstance(model, Model) else load(model)
    if report is not None:
        check_report(Path(report), [Path(data)])
    evaluation = run_evaluation(model, Path(data), Workers(jobs, progress), table=table, steps=steps)
    if report is not None:
        evaluation.write_report(Path(report), model)
    return evaluation.figures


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
        options, steps = table or TableOptions(), 1 if steps is None else steps
        figures = evaluate_forecaster(model.predictor, data, options=options, steps=steps, curves=True)
        curves = figures.pop("curves")
        return Evaluation(named | figures, curves=curves)
    if not isinstance(model.predictor, Classifier):
        raise UsageError(f"{model.name} was not trained by fieldsense, and cannot be evaluated by it")
    if table or steps:
        raise UsageError(f"steps and table options are for forecasts, not for {model.name}")
    dataset = read_datasets([data], None, labels, model.predictor.frontend.windowing)
    evaluation = _evaluate_classifier(model.predictor, dataset, workers)
    return Evaluation(named | evaluation.figures, evaluation.findings)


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
    sampled = np.isin(np.arange(len(known)), few_of_each(np.array([example.label for example in known])))
    items = list(zip(known, sampled.tolist(), strict=True))
    results = workers.map("classifying", partial(_tested, classifier, groups), items)
    tested = [result for result in results if not isinstance(result, str)]
    warnings = dataset.warnings + [result for result in results if isinstance(result, str)]
    if not tested:
        raise UsageError(f"none of the {len(known)} files can be used; {results[0]}")
    if strange:
        left_out = len(dataset.examples) - len(known)
        warnings.append(
            f"{left_out} files are left out, since the model lacks their labels: {', '.join(strange)}"
        )
    if seen := int(np.isin([each.short_hash for each in tested], classifier.seen).sum()):
        warnings.append(
            f"the model was trained on {seen} of these {len(tested)} files, so the figures flatter it"
        )
    outcomes = Outcomes.of(classifier.labels, [each.outcome for each in tested])
    findings = Findings(outcomes=outcomes, sample=_sample(classifier, tested))
    return Evaluation({**outcomes.figures(), "seen_in_training": seen, "warnings": warnings}, findings)


def _tested(classifier: Classifier, groups: dict[str, int], item: tuple[Example, bool]) -> _Tested | str:
    example, sampled = item
    try:
        signal = example.read(classifier.frontend)
    except (InputError, NotFoundError) as error:
        return f"skipped {example.name}: {error}"
    label, group = classifier.labels.index(example.label), groups[example.group]
    windows = classifier.frontend.extract(signal)
    return _Tested(
        outcome_of(classifier, windows, name=example.name, label=label, group=group),
        fingerprint(signal).short_hash,
        evenly(windows[len(windows) // 2], _SAMPLED_ROWS_A_FILE) if sampled and windows else None,
    )


def _sample(classifier: Classifier, tested: list[_Tested]) -> Sample | None:
    kept = [(each.rows, each.outcome.label) for each in tested if each.rows is not None]
    if not kept:
        return None
    labels = np.concatenate([np.full(len(rows), label) for rows, label in kept])
    return Sample(classifier, classifier.project(np.concatenate([rows for rows, _ in kept])), labels)
