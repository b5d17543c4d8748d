"""A report's section on scans: each label's figures, and its curve of precision against recall."""

from typing import Any

import numpy as np

from fieldsense.detection.training.evaluation import Scanned
from fieldsense.detection.training.metrics import precision_recall_curve
from fieldsense.reports.charts import Chart, Series, axis

_MOST_CURVES = 60


def detection_sections(scanned: Scanned) -> dict[str, Any]:
    """The values of `detections.html`. Labels are listed by how many windows hold them."""
    figures = scanned.figures()
    rows = sorted(figures["labels"].items(), key=lambda pair: (-pair[1]["windows"], -pair[1]["detections"]))
    curves = [
        _curve(label, scanned, [scanned.labels.index(label)], own["recall"], own["precision"], 260, 200)
        for label, own in rows[:_MOST_CURVES]
        if own["windows"]
    ]
    every = list(range(len(scanned.labels)))
    overall = _curve("All labels", scanned, every, figures["recall"], figures["precision"], 520, 300)
    return {"figures": figures, "rows": rows, "overall": overall if curves else None, "curves": curves}


def _curve(
    title: str,
    scanned: Scanned,
    columns: list[int],
    recall: float | None,
    precision: float | None,
    *size: int,
) -> Chart:
    _, precisions, recalls = precision_recall_curve(
        scanned.confidences[:, columns], scanned.truth[:, columns]
    )
    # In steps, since a straight line between two points would promise a precision that no threshold gives.
    series = [Series("", np.repeat([0, *recalls], 2)[1:-1], np.repeat(precisions, 2), "c0")]
    if recall is not None and precision is not None:
        series.append(Series("", [recall], [precision], "c1", dots=True))
    return Chart(title, axis("recall", [0, 1]), axis("precision", [0, 1]), series, *size)
