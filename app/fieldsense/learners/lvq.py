"""Learning vector quantisation, LVQ1 (Kohonen, 1990)."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import Classifier, Seed, check_positive, generator
from fieldsense.learners.landmarks import cluster_centres
from fieldsense.scorers import PrototypeScorer, Scorer
from fieldsense.scorers.kernels import squared_norms

_STEPS_PER_PROTOTYPE = 50


def fit_lvq(
    rows: Floats,
    labels: Integers,
    weights: Floats,
    rng: np.random.Generator,
    *,
    per_class: int,
    rate: float = 0.03,
) -> PrototypeScorer:
    """From each class's k-means centres: a drawn row attracts the nearest prototype, or repels it."""
    starts = [cluster_centres(rows[labels == label], per_class, rng) for label in range(labels.max() + 1)]
    counts = np.array([len(centres) for centres in starts])
    points, owners = np.concatenate(starts), np.repeat(np.arange(len(counts)), counts)
    half_norms = squared_norms(points) / 2
    drawn = rng.choice(len(rows), _STEPS_PER_PROTOTYPE * len(points), p=weights / weights.sum())
    for index, step in zip(drawn, np.linspace(rate, 0, len(drawn)).tolist(), strict=True):
        nearest = (points @ rows[index] - half_norms).argmax()
        point = points[nearest]
        point += (step if owners[nearest] == labels[index] else -step) * (rows[index] - point)
        half_norms[nearest] = point @ point / 2
    return PrototypeScorer(points=points, counts=counts)


class LVQClassifier(Classifier):
    """Learning vector quantisation: a row takes the class of its nearest prototype.

    Args:
        n_prototypes: the most for each class.
        learning_rate: the first step's, from which it falls linearly to zero.
        random_state: draws the starts and the order of the rows.
    """

    def __init__(self, n_prototypes: int = 4, *, learning_rate: float = 0.03, random_state: Seed = 0) -> None:
        self.n_prototypes = n_prototypes
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        check_positive(n_prototypes=self.n_prototypes, learning_rate=self.learning_rate)
        rng = generator(self.random_state)
        return fit_lvq(rows, labels, weights, rng, per_class=self.n_prototypes, rate=self.learning_rate)
