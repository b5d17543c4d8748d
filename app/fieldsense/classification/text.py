"""A classifier's replies and figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from fieldsense.classification.reply import Classification, Heard
from fieldsense.detection.text import detection_lines


def reply_lines(reply: Classification) -> Iterator[str]:
    if reply["label"] is None:
        yield f"unknown: {reply['reason']}"
    else:
        others = f"; also possible: {', '.join(reply['candidates'][1:])}" if reply["candidates"][1:] else ""
        yield f"{reply['label']} ({reply['confidence']:.0%}){others}"
    if heard := reply.get("heard"):
        yield f"heard: {', '.join(map(_heard, heard))}"


def _heard(heard: Heard) -> str:
    scientific = f" ({heard['scientific_name']})" if heard.get("scientific_name") else ""
    return f"{heard['label']}{scientific} {heard['confidence']:.0%}"


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    """The figures with whole sources left out come first, since they are the ones to expect elsewhere."""
    if by_source := figures.get("by_source"):
        yield from _accuracy_lines(by_source)
        yield "on new files from the sources that it was trained on:"
    if "accuracy" in figures:
        yield from _accuracy_lines(figures)
    if "detection" in figures:
        yield from detection_lines(figures["detection"])


def _accuracy_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    method = f" ({figures['method']})" if "method" in figures else ""
    # Cards of the first release have only the accuracy of the best-scoring label.
    accuracy = figures.get("reply_accuracy", figures["accuracy"])
    yield f"accuracy {accuracy:.1%} on {figures['files']} files{method}"
    if untested := figures.get("untested"):
        tested = list(figures["per_class"])
        few = len(tested) < len(untested)
        yield f"{'tested only on' if few else 'not tested on'}: {'; '.join(tested if few else untested)}"
    yield (
        f"balanced accuracy {figures.get('balanced_reply_accuracy', figures['balanced_accuracy']):.1%}; "
        f"the majority-class baseline is {figures['majority_baseline']:.1%}"
    )
    unknown = f"{figures['unknown_rate']:.1%} answered as unknown"
    if figures["candidate_coverage"] is None:
        yield unknown
    else:
        yield (
            f"{unknown}; candidates hold the truth for {figures['candidate_coverage']:.1%} of the answers; "
            f"calibration error {figures['calibration_error']:.3f}"
        )
