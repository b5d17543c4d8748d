import numpy as np
from numpy.testing import assert_allclose

from fieldsense.classification.training.fitting import _held_out_by
from fieldsense.training.tuning import Samples, fit_classifier
from fieldsense.tuners.method import Method


def test_a_left_out_source_is_scored_as_by_a_fit_that_was_centred_without_it():
    rng = np.random.default_rng(0)
    labels, sources = np.arange(180) % 3, np.arange(180) // 60
    rows = (
        rng.normal(size=(3, 40))[labels] + 2 * rng.normal(size=(3, 40))[sources] + rng.normal(size=(180, 40))
    )
    rows = (rows - rows.mean(axis=0)).astype(np.float32)
    samples = Samples(rows=rows, labels=labels, groups=np.arange(180), files=np.arange(180), n_classes=3)
    method = Method("kelm", "none", kernel="linear")
    fit = fit_classifier(samples, method, seed=0)

    kept, left_out = (rows[each] - rows[sources > 0].mean(axis=0) for each in (sources > 0, sources == 0))
    gram = kept.T @ kept + np.eye(40) / fit.parameters["C"]
    expected = left_out @ np.linalg.solve(gram, kept.T @ np.eye(3)[labels[sources > 0]])
    assert_allclose(_held_out_by(sources, samples, fit, method, centred=True)[:60], expected, atol=1e-3)
