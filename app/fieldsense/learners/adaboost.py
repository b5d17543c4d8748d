"""ELM-AdaBoost, by the multi-class rule SAMME (Zhu et al., 2009)."""

from collections.abc import Callable

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import ClassWeight, Seed, WeightedClassifier, check_positive, generator, one_hot
from fieldsense.learners.elm import fit_elm
from fieldsense.scorers import BoostedScorer, Scorer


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
    """`n_estimators` rounds of `ELMClassifier`, each fitted by weighted least squares."""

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
