"""The synergetic network at work: an input, its order parameters' evolution, and the recalled pattern."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from fieldsense.arrays import Floats
from fieldsense.classification.training.findings import Sample
from fieldsense.features.pixels import GreyPixels
from fieldsense.reports.charts import Chart, Series, axis, colour
from fieldsense.scorers import PaddedScorer, SynergeticScorer
from fieldsense.scorers.synergetic import normalised

_RIGHT_SHOWN, _WRONG_SHOWN = 2, 1
_NAMED_CURVES = 4
_SHOWN_SIDE = 200


def recalls(sample: Sample) -> list[dict[str, Any]]:
    """Right answers for two classes, and a wrong one. Other learners have none."""
    scorer, labels = sample.classifier.scorer, sample.classifier.labels
    network, present = (
        (scorer.inner, scorer.present)
        if isinstance(scorer, PaddedScorer)
        else (scorer, np.arange(len(labels)))
    )
    if not isinstance(network, SynergeticScorer):
        return []
    answers = scorer.scores(sample.rows).argmax(axis=1)
    right, wrong = np.flatnonzero(answers == sample.labels), np.flatnonzero(answers != sample.labels)
    one_a_class = right[np.unique(sample.labels[right], return_index=True)[1]]
    names = [(*labels, "foreign input")[code] for code in present]
    extractor = sample.classifier.frontend.extractor
    shown = []
    for index in [*one_a_class[:_RIGHT_SHOWN], *wrong[:_WRONG_SHOWN]]:
        row = sample.rows[index]
        given, recalled = normalised(row[None])[0], network.recalled(row)
        found: dict[str, Any] = {
            "label": labels[sample.labels[index]],
            "answer": (*labels, "foreign input")[answers[index]],
            "evolution": _evolution(network.evolution(row), names),
        }
        if isinstance(extractor, GreyPixels):
            found |= {"given": _png(given, extractor.side), "recalled": _png(recalled, extractor.side)}
        else:
            found["patterns"] = _patterns(given, recalled)
        shown.append(found)
    return shown


def _evolution(curves: Floats, names: list[str]) -> Chart:
    steps = np.arange(len(curves))
    series = [
        Series(names[code], steps, curves[:, code], colour(rank))
        if rank < _NAMED_CURVES
        else Series("", steps, curves[:, code], "faint")
        for rank, code in enumerate(np.argsort(-curves.max(axis=0), kind="stable"))
    ]
    return Chart(
        "Evolution curves", axis("step", steps), axis("order parameter", curves, 0), series, height=240
    )


def _patterns(given: Floats, recalled: Floats) -> Chart:
    features = np.arange(len(given)) + 1
    series = [Series("input", features, given, "ink"), Series("recalled pattern", features, recalled, "c0")]
    return Chart(
        "Recalled pattern", axis("feature", features), axis("value", given, recalled), series, height=240
    )


def _png(pattern: Floats, side: int) -> str:
    grey = (pattern - pattern.min()) / max(float(np.ptp(pattern)), 1e-12)
    image = Image.fromarray(np.rint(255 * grey).astype(np.uint8).reshape(side, side))
    buffer = io.BytesIO()
    image.resize((_SHOWN_SIDE, _SHOWN_SIDE)).save(buffer, "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
