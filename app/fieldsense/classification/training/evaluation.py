"""Score a trained model on data of the user's choosing."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import fingerprint, without_folder
from fieldsense.classification.training.extraction import evenly
from fieldsense.classification.training.findings import Findings, Sample, few_of_each
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.datasets.examples import Dataset, Example
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.parallel.workers import Workers

_SAMPLED_ROWS_A_FILE = 8


class _Tested(NamedTuple):
    outcome: Outcome
    short_hash: int
    rows: Floats | None


def evaluate_classifier(
    classifier: Classifier, dataset: Dataset, workers: Workers
) -> tuple[dict[str, Any], Findings]:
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
    return {**outcomes.figures(), "seen_in_training": seen, "warnings": warnings}, findings


def _tested(classifier: Classifier, groups: dict[str, int], item: tuple[Example, bool]) -> _Tested | str:
    example, sampled = item
    try:
        signal = example.read(classifier.frontend)
    except (InputError, NotFoundError) as error:
        return f"skipped {example.name}: {without_folder(error, example)}"
    group = groups[example.group]
    windows = classifier.frontend.extract(signal)
    return _Tested(
        outcome_of(classifier, windows, example, group),
        fingerprint(signal).short_hash,
        evenly(windows[len(windows) // 2], _SAMPLED_ROWS_A_FILE) if sampled and windows else None,
    )


def _sample(classifier: Classifier, tested: list[_Tested]) -> Sample | None:
    kept = [(each.rows, each.outcome.label) for each in tested if each.rows is not None]
    if not kept:
        return None
    labels = np.concatenate([np.full(len(rows), label) for rows, label in kept])
    return Sample(classifier, classifier.project(np.concatenate([rows for rows, _ in kept])), labels)
