"""The extreme learning machine, and its boosting by the multi-class rule SAMME (Zhu et al., 2009)."""

from collections.abc import Callable

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import ClassWeight, Seed, WeightedClassifier, check_positive, generator, one_hot
from fieldsense.learners.least_squares import read_out
from fieldsense.scorers import BoostedScorer, NetworkScorer, Scorer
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
    """`n_hidden` random sigmoid nodes, read out by ridge regression with alpha = 1/C (Huang et al., 2006).

    Args:
        n_hidden: the number of hidden nodes.
        C: larger values fit the training rows more closely.
        class_weight: a weight for each class, or "balanced".
        random_state: draws the hidden layer.
    """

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


def boost(
    fit: Callable[[Floats], Scorer], rows: Floats, labels: Integers, weights: Floats, *, rounds: int = 10
) -> BoostedScorer:
    """`fit` takes row weights, which always have the same total, and returns a fresh random member.

    A round without error counts as half a mistake, so that its say is finite and other random members
    still join it. A round no better than chance is dropped, and the weights start afresh.
    """
    n_classes, total = labels.max() + 1, weights.sum()
    least_error = 0.5 / max(total, len(rows))
    members, say = [], []
    current = weights
    for _ in range(rounds):
        member = fit(current)
        wrong = member.scores(rows).argmax(axis=1) != labels
        # Class weights can make rows so light that boosting them would undo what the caller asked for.
        wrong &= weights @ wrong >= least_error * total
        error = max(current @ wrong / total, least_error)
        if error >= 1 - 1 / n_classes - 1e-9:
            current = weights
            continue
        members.append(member)
        say.append(np.log((1 - error) / error * (n_classes - 1)))
        current = current * np.exp(say[-1] * wrong)
        current *= total / current.sum()
    return BoostedScorer(members=tuple(members or [member]), say=np.array(say or [1], rows.dtype))


class ELMAdaBoostClassifier(WeightedClassifier):
    """`n_estimators` rounds of `ELMClassifier`, each fitted by weighted least squares.

    Args:
        n_estimators: the number of rounds.
        n_hidden, C, class_weight, random_state: as for `ELMClassifier`.
    """

    def __init__(
        self,
        n_estimators: int = 10,
        n_hidden: int = 200,
        *,
        C: float = 100.0,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_hidden = n_hidden
        self.C = C
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        check_positive(n_estimators=self.n_estimators, n_hidden=self.n_hidden, C=self.C)
        rng, targets = generator(self.random_state), one_hot(labels)

        def member(current: Floats) -> Scorer:
            return fit_elm(rows, targets, current, rng, nodes=self.n_hidden, C=self.C)

        return boost(member, rows, labels, weights, rounds=self.n_estimators)
