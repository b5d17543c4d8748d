"""Precision, recall and their curves, over windows and labels."""

from collections.abc import Sequence

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Booleans, Floats


class LabelFigures(TypedDict):
    """A figure is None where nothing was detected, or nothing was there to detect."""

    windows: int
    """How many windows hold the label."""
    detections: int
    threshold: float
    precision: float | None
    recall: float | None
    average_precision: float | None


class DetectionFigures(TypedDict):
    """Over all pairs of a window and a label that somebody judged."""

    windows: int
    precision: float | None
    recall: float | None
    average_precision: float | None
    """Of one ranking of all pairs whose label is heard somewhere."""
    mean_average_precision: float | None
    """The mean of the labels' own, in which a rare label counts as much as a common one."""
    labels: dict[str, LabelFigures]


def detection_figures(
    labels: Sequence[str], confidences: Floats, truth: Floats, thresholds: Floats
) -> DetectionFigures:
    """`confidences` and `truth` are (windows, labels). `truth` is 1, 0, or NaN where nobody has said."""
    judged, heard = ~np.isnan(truth), truth == 1
    made = judged & (confidences >= thresholds)
    by_label: dict[str, LabelFigures] = {
        label: {
            "windows": int(heard[:, column].sum()),
            "detections": int(made[:, column].sum()),
            "threshold": float(thresholds[column]),
            "precision": _share(heard[made[:, column], column]),
            "recall": _share(made[heard[:, column], column]),
            "average_precision": _average_precision(confidences[:, column], truth[:, column]),
        }
        for column, label in enumerate(labels)
    }
    own = [each["average_precision"] for each in by_label.values() if each["average_precision"] is not None]
    present = heard.any(axis=0)
    return {
        "windows": int(judged.any(axis=1).sum()),
        "precision": _share(heard[made]),
        "recall": _share(made[heard]),
        "average_precision": _average_precision(confidences[:, present], truth[:, present]),
        "mean_average_precision": _share(np.array(own)),
        "labels": by_label,
    }


def precision_recall_curve(confidences: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
    """The thresholds at which recall rises, falling, with the precision and the recall at each."""
    heard, judged = np.sort(confidences[truth == 1]), np.sort(confidences[~np.isnan(truth)])
    thresholds = np.unique(heard)[::-1]
    right, made = (len(each) - np.searchsorted(each, thresholds) for each in (heard, judged))
    return thresholds, right / made, right / max(1, len(heard))


def _average_precision(confidences: Floats, truth: Floats) -> float | None:
    _, precisions, recalls = precision_recall_curve(confidences, truth)
    return round(float(precisions @ np.diff(recalls, prepend=0)), 4) if len(recalls) else None


def _share(values: Booleans | Floats) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None
