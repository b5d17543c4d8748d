"""The SVM, back-propagation and nearest neighbours, as scorers that need no scikit-learn."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers import Kernel, NeighbourScorer, NetworkScorer, OneVsOneScorer

_SVM_ITERATIONS = 200_000
_BP_ITERATIONS = 100


def fit_svm(rows: Floats, labels: Integers, weights: Floats, kernel: Kernel, C: float) -> OneVsOneScorer:
    """The kernel matrix comes from BLAS, which is many times faster than LIBSVM's own on wide rows."""
    machine = SVC(C=C, kernel="precomputed", max_iter=_SVM_ITERATIONS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        machine.fit(kernel.from_pairs(kernel.pairs(rows, rows), np.float64), labels, sample_weight=weights)
    # For two classes alone, scikit-learn turns LIBSVM's signs round.
    sign = -1 if len(machine.classes_) == 2 else 1
    return OneVsOneScorer(
        kernel=kernel,
        support=rows[machine.support_],
        counts=machine.n_support_,
        weights=(sign * machine.dual_coef_.T).astype(rows.dtype, order="C"),
        bias=(sign * machine.intercept_).astype(rows.dtype),
    )


def fit_perceptron(
    rows: Floats, wanted: Floats | Integers, weights: Floats, *, nodes: int, seed: int
) -> NetworkScorer:
    """`wanted` is integer labels (n,), which give logits, or targets (n, outputs)."""
    kind = MLPClassifier if wanted.ndim == 1 else MLPRegressor
    network = kind(
        hidden_layer_sizes=(nodes,),
        activation="logistic",
        solver="lbfgs",
        alpha=1.0 if wanted.ndim == 1 else 0.1,
        max_iter=_BP_ITERATIONS,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        flat = wanted.ravel() if wanted.size == len(rows) else wanted
        network.fit(rows, flat, sample_weight=(weights / weights.mean()).astype(rows.dtype))
    return from_perceptron(network, rows.dtype)


def from_perceptron(network: MLPClassifier | MLPRegressor, dtype: np.dtype[np.floating]) -> NetworkScorer:
    """For one logistic hidden layer. A single logit for two classes is split between two columns."""
    (hidden_weights, weights), (hidden_bias, bias) = network.coefs_, network.intercepts_
    if network.out_activation_ == "logistic":
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return NetworkScorer(
        hidden_weights=hidden_weights.astype(dtype),
        hidden_bias=hidden_bias.astype(dtype),
        weights=weights.astype(dtype),
        bias=bias.astype(dtype),
    )


def fit_neighbours(rows: Floats, labels: Integers, weights: Floats, *, k: int) -> NeighbourScorer:
    """A neighbour's vote is the mean weight of its class."""
    counts = np.bincount(labels)
    say = np.bincount(labels, weights) / counts / weights.mean()
    points = rows[labels.argsort(kind="stable")]
    return NeighbourScorer(points=points, counts=counts, k=min(k, len(rows)), say=say.astype(rows.dtype))
