"""What a classifier's report is drawn from."""

from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.fitting import Fitted
from fieldsense.classification.training.outcomes import Outcomes

SAMPLE_ROWS = 60
"""For each class: twice what one draw of the separability matrix takes."""


@dataclass(frozen=True)
class Sample:
    """A few rows of each class, as the classifier's scorer sees them."""

    classifier: Classifier
    rows: Floats
    labels: Integers

    @classmethod
    def of_training(cls, fitted: Fitted) -> "Sample":
        samples = fitted.samples
        # A class past the labels holds foreign input.
        own = np.flatnonzero(samples.labels < len(fitted.classifier.labels))
        chosen = own[few_of_each(samples.labels[own])]
        return cls(fitted.classifier, samples.rows[chosen], samples.labels[chosen])


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Unless `calibrated`, the outcomes' probabilities only rank the labels."""

    outcomes: Outcomes | None
    sample: Sample | None = None
    calibrated: bool = True
    unit: str = "files"


def few_of_each(labels: Integers) -> Integers:
    """The positions of up to `SAMPLE_ROWS` of each label, drawn at random."""
    order = np.random.default_rng(0).permutation(len(labels))
    return np.concatenate([order[labels[order] == label][:SAMPLE_ROWS] for label in np.unique(labels)])
