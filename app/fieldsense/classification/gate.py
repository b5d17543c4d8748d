"""Tell input that a classifier can judge from input unlike anything that it was trained on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.detection.labels import logistic
from fieldsense.model.background import is_background
from fieldsense.parts import Part
from fieldsense.scorers.kernels import nearest_distances, squared_norms

_FOREIGN_WEIGHT = 0.5
DOUBTFUL = 0.79


def evidence(scores: Floats, labels: int) -> Floats:
    """The best label's score. A column after the labels scores foreign input, and counts against it."""
    found: Floats = scores[..., :labels].max(axis=-1) - _FOREIGN_WEIGHT * scores[..., labels:].sum(axis=-1)
    return found


def contrast(scores: Floats, labels: int) -> Floats:
    """How far the best label stands out from the scatter of the others."""
    ranked = np.sort(scores[..., :labels], axis=-1)
    found: Floats = ranked[..., -1] / (ranked[..., :-1].std(axis=-1) + 1e-9)
    return found


def lead(scores: Floats, labels: Sequence[str]) -> Floats:
    """By how much the best other label outscores background. Below 0 where background wins."""
    background = np.array([is_background(label) for label in labels])
    own = scores[:, : len(labels)]
    found: Floats = own[:, ~background].max(axis=1) - own[:, background].max(axis=1, initial=-np.inf)
    return found


class Gate(Part, kind="gate"):
    """Each bound that is set must hold. `anchors` are projected training rows, after any `whitening`."""

    least_evidence: float | None = None
    least_contrast: float | None = None
    """Only in files of the first release."""
    most_distance: float | None = None
    anchors: Floats | None = None
    whitening: Floats | None = None
    taught_weights: Floats | None = None
    """Of a logistic model on `cues`, with its intercept last."""
    label_sizes: Floats | None = None
    """The logarithm of each label's training rows. A large class attracts more of what was never taught."""
    least_taught: float = 0.0
    surely_taught: float = 0.0
    """A chance under this one is still reached by untaught input, and is held under 0.8."""
    least_lead: float = 0.0

    def stands_out(self, scores: Floats, labels: Sequence[str]) -> Booleans:
        """For each input, whether background wins, or else loses by the margin that this gate asks for."""
        if not self.least_lead:
            return np.ones(len(scores), bool)
        leads = lead(scores, labels)
        return np.asarray((leads <= 0) | (leads >= self.least_lead))

    def cues(self, scores: Floats, distances: Floats, labels: int) -> Floats:
        """What tells a taught label from an untaught one of the same kind. Shape (inputs, 6)."""
        assert self.label_sizes is not None
        # Labels that were added later have shifted the others, and all count as of the usual size.
        sizes = (
            self.label_sizes if len(self.label_sizes) == labels else np.full(labels, self.label_sizes.mean())
        )
        own, foreign = scores[:, :labels], scores[:, labels:].sum(axis=1)
        ranked = np.sort(own, axis=1)
        scatter = ranked[:, :-1].std(axis=1)
        return np.column_stack(
            [ranked[:, -1], ranked[:, -2], scatter, foreign, distances, sizes[own.argmax(axis=1)]]
        )

    def taught(self, scores: Floats, distances: Floats, labels: int) -> Floats:
        """For each input, the chance that it is of a taught label at all. 1 where that is not modelled."""
        if self.taught_weights is None:
            return np.ones(len(scores))
        logits = self.cues(scores, distances, labels) @ self.taught_weights[:-1] + self.taught_weights[-1]
        chances = logistic(logits)
        return np.asarray(np.where(chances < self.surely_taught, np.minimum(chances, DOUBTFUL), chances))

    def distances(self, rows: Floats) -> Floats:
        """From each projected row to its nearest anchor."""
        if self.anchors is None:
            return np.zeros(len(rows))
        if self.whitening is not None:
            rows = rows @ self.whitening
        return nearest_distances(rows, *self._anchors)

    def admits(self, scores: Floats, distances: Floats, labels: int) -> Booleans:
        """For each input, from its pooled scores and distance."""
        admitted = self.taught(scores, distances, labels) >= self.least_taught
        if self.least_evidence is not None:
            admitted &= evidence(scores, labels) >= self.least_evidence
        if self.least_contrast is not None:
            admitted &= contrast(scores, labels) >= self.least_contrast
        if self.most_distance is not None:
            admitted &= distances <= self.most_distance
        return admitted

    @cached_property
    def _anchors(self) -> tuple[Floats, Floats]:
        anchors = np.asarray(self.anchors, np.float32)
        return anchors, squared_norms(anchors)
