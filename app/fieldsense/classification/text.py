"""A classifier's replies and figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from fieldsense.classification.reply import Classification


def reply_lines(reply: Classification) -> Iterator[str]:
    if reply["label"] is None:
        yield f"unknown: {reply['reason']}"
    else:
        others = f"; also possible: {', '.join(reply['candidates'][1:])}" if reply["candidates"][1:] else ""
        yield f"{reply['label']} ({reply['confidence']:.0%}){others}"


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    method = f" ({figures['method']})" if "method" in figures else ""
    yield f"accuracy {figures['accuracy']:.1%} on {figures['files']} files{method}"
    yield (
        f"balanced accuracy {figures['balanced_accuracy']:.1%}; "
        f"the majority-class baseline is {figures['majority_baseline']:.1%}"
    )
    yield (
        f"calibration error {figures['calibration_error']:.3f}; candidates hold the truth for "
        f"{figures['candidate_coverage']:.1%}; {figures['unknown_rate']:.1%} answered as unknown"
    )
