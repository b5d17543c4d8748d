"""A detector's figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

_MOST_NAMED = 5


def detection_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    """From `DetectionFigures`: the figures of all labels, and the labels that are found least often."""
    if not figures["windows"]:
        yield "detection was not measured: that takes a label with two recordings or more"
        return
    precision, recall, average = (
        "none" if figures[name] is None else f"{figures[name]:.1%}"
        for name in ("precision", "recall", "average_precision")
    )
    yield (
        f"detection in {figures['windows']} windows: precision {precision} and recall {recall} "
        f"at the default thresholds; average precision {average}"
    )
    missed = sorted((own["recall"], label) for label, own in figures["labels"].items() if own["windows"])
    if named := [f"{label} ({recall:.0%})" for recall, label in missed[:_MOST_NAMED] if recall < 0.5]:
        yield f"found least often: {', '.join(named)}"
