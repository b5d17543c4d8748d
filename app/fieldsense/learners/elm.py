"""The extreme learning machine: a random hidden layer with a least-squares read-out."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import ClassWeight, Seed, WeightedClassifier, check_positive, generator, one_hot
from fieldsense.learners.least_squares import read_out
from fieldsense.scorers import NetworkScorer, Scorer
from fieldsense.scorers.network import hidden_layer


def fit_elm(
    rows: Floats, targets: Floats, weights: Floats, rng: np.random.Generator, *, nodes: int, C: float = 100.0
) -> NetworkScorer:
    """Input weights are uniform, and scaled to the data so that the sigmoids bend but seldom saturate."""
    shares = (weights / weights.sum()).astype(rows.dtype)
    mean = shares @ rows
    deviation = np.sqrt(shares @ (rows - mean) ** 2)
    scale = np.where(np.ptp(rows, axis=0) > 0, deviation, np.inf) * np.sqrt(rows.shape[1] / 6)
    drawn = rng.uniform(-1, 1, (rows.shape[1], nodes)) / scale[:, None]
    hidden_weights = drawn.astype(rows.dtype)
    hidden_bias = (rng.uniform(-1, 1, nodes) - mean @ drawn).astype(rows.dtype)
    solution, bias = read_out(
        lambda part: hidden_layer(part, hidden_weights, hidden_bias), nodes, rows, targets, weights, C
    )
    return NetworkScorer(hidden_weights=hidden_weights, hidden_bias=hidden_bias, weights=solution, bias=bias)


class ELMClassifier(WeightedClassifier):
    """`n_hidden` random sigmoid nodes, read out by ridge regression with alpha = 1/C (Huang et al., 2006)."""

    def __init__(
        self,
        n_hidden: int = 200,
        *,
        C: float = 100.0,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.C = C
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        check_positive(n_hidden=self.n_hidden, C=self.C)
        return fit_elm(
            rows, one_hot(labels), weights, generator(self.random_state), nodes=self.n_hidden, C=self.C
        )
