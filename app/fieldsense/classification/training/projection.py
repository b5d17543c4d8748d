"""Fit the scaling and the principal components that come before a learner."""

import dataclasses

import numpy as np
from sklearn.utils.extmath import randomized_svd

from fieldsense.arrays import Floats
from fieldsense.classification.projection import Projection
from fieldsense.features.feature_set import FeatureSet


def fit_projection(rows: Floats, features: FeatureSet, seed: int) -> Projection | None:
    if not features.standardise:
        return None
    centre, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    # A feature that never varied says nothing, and its rounding noise must not be blown up.
    varies = spread > 1e-6 * np.abs(centre) + 1e-12
    scale = np.divide(
        1 if features.weights is None else features.weights, spread, np.zeros_like(spread), where=varies
    )
    scaling = Projection(
        centre=centre.astype(np.float32), scale=scale.astype(np.float32), squash=features.squash
    )
    if features.components is None or features.components >= min(rows.shape):
        return scaling
    axes = randomized_svd(scaling.apply(rows), features.components, n_iter=2, random_state=seed)[2]
    return dataclasses.replace(scaling, basis=axes.T.astype(np.float16))
