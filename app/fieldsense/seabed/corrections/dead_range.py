"""Find the far end of pings that nothing answered, as behind a river bank. Gain would make seabed of it."""

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats

_SMOOTHED_SAMPLES = 31
_SMOOTHED_PINGS = 5
# The receiver's noise has one level at every range, where dim seabed goes on fading.
# Its spread in log strength is under this share of the bed's.
_FLAT_SHARE = 0.07
_AUDIBLE = 1.4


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
    """Zeros, as for padding, beyond each ping's last echo that stands out of the noise."""
    if not floor:
        return echoes
    audible = ndimage.uniform_filter(echoes, (_SMOOTHED_PINGS, _SMOOTHED_SAMPLES)) > _AUDIBLE * floor
    return np.asarray(echoes * np.logical_or.accumulate(audible[:, ::-1], axis=1)[:, ::-1])
