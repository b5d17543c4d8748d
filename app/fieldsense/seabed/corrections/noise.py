"""Remove stripes, speckle and the receiver's noise. Images are (pings, samples), with NaN in holes."""

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats

_STRIPE_PINGS = 9
_SPECKLE_SIDE = 3
_MOST_STRIPE_GAIN = 4
_SMOOTHED_SAMPLES = 31
_SMOOTHED_PINGS = 5
# The receiver's noise has one level at every range, where dim seabed goes on fading.
# Its spread in log strength is under this share of the bed's.
_FLAT_SHARE = 0.07
_AUDIBLE = 1.4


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


def noise_floor(echoes: Floats, altitudes: Floats) -> float:
    """The level of the darkest fifth of the bed, if that is flat and no brighter than the water; else 0."""
    smooth = ndimage.uniform_filter1d(echoes, _SMOOTHED_SAMPLES, axis=1)
    in_water = np.arange(echoes.shape[1]) < altitudes[:, None]
    water, bed = echoes[in_water], smooth[~in_water & (echoes > 0)]
    if not len(water) or not len(bed):
        return 0
    darkest, dark, usual = np.quantile(bed, (0.1, 0.2, 0.8))
    if dark > np.median(water) or usual < 2 * dark:
        return 0
    return float(dark) if dark < darkest * (usual / dark) ** _FLAT_SHARE else 0


def without_dead_range(echoes: Floats, floor: float) -> Floats:
    """Zeros beyond each ping's last echo, as behind a river bank. Gain would make seabed of the noise."""
    if not floor:
        return echoes
    audible = ndimage.uniform_filter(echoes, (_SMOOTHED_PINGS, _SMOOTHED_SAMPLES)) > _AUDIBLE * floor
    return np.asarray(echoes * np.logical_or.accumulate(audible[:, ::-1], axis=1)[:, ::-1])
