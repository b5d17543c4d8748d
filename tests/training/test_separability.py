import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

from fieldsense.training.separability import separability


def clouds(size):
    codes = np.repeat([0, 1, 2], size)
    return np.random.default_rng(0).normal(size=(len(codes), 4)) + np.array([0, 0, 5])[codes, None], codes


@pytest.mark.parametrize(("size", "tolerance"), [(20, 1e-9), (100, 0.02), (1100, 0.02)])
def test_it_is_the_mean_distance_between_over_the_sum_of_those_within(size, tolerance):
    rows, codes = clouds(size)
    a, b = rows[codes == 0], rows[codes == 2]
    matrix = separability(rows, codes, 0)
    assert matrix[0, 2] == pytest.approx(cdist(a, b).mean() / (pdist(a).mean() + pdist(b).mean()), tolerance)
    assert matrix[0, 1] == pytest.approx(0.5, abs=0.02)
    assert_allclose(matrix.diagonal(), 0.5)
    assert_allclose(matrix, matrix.T)


def test_it_repeats_from_a_seed():
    assert_array_equal(separability(*clouds(50), 7), separability(*clouds(50), 7))


def test_a_class_of_one_row_has_no_figure():
    matrix = separability(np.array([[0.0], [1], [5], [7], [3]]), np.array([0, 0, 1, 1, 2]), 0)
    assert_allclose(matrix, [[0.5, 5.5 / 3, np.nan], [5.5 / 3, 0.5, np.nan], [np.nan] * 3])
