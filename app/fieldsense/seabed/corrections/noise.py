"""Filter the stripes that single pings leave, and speckle. Images are (pings, samples), NaN in holes."""

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats

_STRIPE_PINGS = 9
_SPECKLE_SIDE = 3
_MOST_STRIPE_GAIN = 4


def without_stripes(image: Floats) -> Floats:
    """Bring each ping's mean to the median of its neighbours', which keeps the edge between two beds."""
    means = np.nansum(image, axis=1) / np.maximum(np.isfinite(image).sum(axis=1), 1)
    gains = ndimage.median_filter(means, _STRIPE_PINGS, mode="mirror") / np.maximum(means, 1e-20)
    return np.asarray(image * gains.clip(1 / _MOST_STRIPE_GAIN, _MOST_STRIPE_GAIN)[:, None], np.float32)


def speckle_level(image: Floats) -> float:
    """The squared coefficient of variation that even the calmer parts of the image show."""
    means, variances = _local_moments(image)
    lit = np.isfinite(image) & (means > 1e-3)
    return float(np.quantile(variances[lit] / means[lit] ** 2, 0.25)) if lit.any() else 0


def without_speckle(image: Floats, level: float) -> Floats:
    """Lee's filter: the local mean where the variation is no more than speckle's, the pixel at an edge."""
    means, variances = _local_moments(image)
    kept = np.maximum(1 - level * means**2 / np.maximum(variances, 1e-12), 0)
    return np.asarray(means + kept * (image - means))


def _local_moments(image: Floats) -> tuple[Floats, Floats]:
    present = np.isfinite(image)
    values = np.where(present, image, np.float32(0))
    shares = np.maximum(ndimage.uniform_filter(present.astype(np.float32), _SPECKLE_SIDE), 1e-3)
    means = ndimage.uniform_filter(values, _SPECKLE_SIDE) / shares
    return means, np.maximum(ndimage.uniform_filter(values**2, _SPECKLE_SIDE) / shares - means**2, 0)
