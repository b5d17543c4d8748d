import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from fieldsense.learners.baselines import fit_neighbours, fit_svm, from_perceptron
from fieldsense.scorers import Kernel, chunks
from fieldsense.tuners import KERNEL_NAMES


def data(n_classes):
    rows, labels = make_classification(160, 6, n_informative=4, n_classes=n_classes, random_state=0)
    return rows[:100], labels[:100], rows[100:]


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_vs_one_scores_equal_svc(kernel, n_classes):
    rows, labels, new = data(n_classes)
    scores = fit_svm(rows, labels, np.ones(100), Kernel(name=kernel, gamma=0.05), 2.0).scores(new)
    peer = SVC(C=2.0, kernel=kernel, gamma=0.05, coef0=1, break_ties=True).fit(rows, labels)
    assert_array_equal(scores.argmax(axis=1), peer.predict(new))
    if n_classes > 2:
        assert_allclose(scores, peer.decision_function(new), atol=5e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_softmax_of_network_scores_equals_the_perceptrons_probabilities(n_classes):
    rows, labels, new = data(n_classes)
    peer = MLPClassifier((5,), activation="logistic", solver="lbfgs", max_iter=20, random_state=0).fit(
        rows, labels
    )
    scores = from_perceptron(peer, np.dtype(np.float32)).scores(new)
    assert_allclose(softmax(scores, axis=1), peer.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("k", [1, 5])
def test_neighbour_votes_equal_scikit_learns_even_in_chunks(k, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_CELLS", 700)
    rows, labels, new = data(4)
    scores = fit_neighbours(rows, labels, np.ones(100), k=k).scores(new)
    assert_allclose(np.floor(scores * k) / k, KNeighborsClassifier(k).fit(rows, labels).predict_proba(new))
