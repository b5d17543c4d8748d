"""What a caller may choose about training a classifier."""

from dataclasses import dataclass

from fieldsense.datasets.options import DatasetOptions
from fieldsense.options import option


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(DatasetOptions):
    """Labelled files."""

    precision: float = option(
        0.9, "for sound: the share of right detections that a scan's thresholds aim for", low=0.5, high=0.99
    )
