"""The RBF network: Gaussians at k-means centres, with a linear read-out."""

from typing import Self

from numpy.typing import ArrayLike

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import Classifier, Regressor, Seed, check_positive, generator, one_hot
from fieldsense.learners.landmarks import cluster_centres, typical_squared_distance
from fieldsense.learners.least_squares import read_out
from fieldsense.scorers import Kernel, KernelScorer, Scorer

CENTRES = 16
_LIGHT_RIDGE_C = 1e4


def fit_rbf_network(
    rows: Floats, targets: Floats, weights: Floats, centres: Floats, gamma: float
) -> KernelScorer:
    kernel = Kernel(gamma=gamma)
    solution, bias = read_out(
        lambda part: kernel.matrix(part, centres), len(centres), rows, targets, weights, _LIGHT_RIDGE_C
    )
    return KernelScorer(kernel=kernel, support=centres, weights=solution, bias=bias)


class _RBFNetwork:
    def __init__(
        self, n_centres: int = CENTRES, gamma: float | None = None, *, random_state: Seed = 0
    ) -> None:
        self.n_centres = n_centres
        self.gamma = gamma
        self.random_state = random_state

    def _solve(self, rows: Floats, targets: Floats, weights: Floats) -> Scorer:
        check_positive(n_centres=self.n_centres)
        centres = cluster_centres(rows, self.n_centres, generator(self.random_state))
        gamma = 1 / typical_squared_distance(rows) if self.gamma is None else self.gamma
        return fit_rbf_network(rows, targets, weights, centres, gamma)


class RBFNetworkClassifier(_RBFNetwork, Classifier):
    """An RBF network that is fitted to one-hot targets.

    Args:
        n_centres: the number of Gaussians.
        gamma: their inverse width. The default is one over the median squared distance between rows.
        random_state: draws the k-means starts.
    """

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        return self._solve(rows, one_hot(labels), weights)


class RBFNetworkRegressor(_RBFNetwork, Regressor):
    """An RBF network for one output or several, with the parameters of `RBFNetworkClassifier`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn targets y (rows,) or (rows, outputs) from X (rows, features). Returns the estimator."""
        self.scorer_ = self._solve(*self._training_set(X, y))
        return self
