"""Take out the water column and turn slant range into ground range, for a flat bed."""

import numpy as np

from fieldsense.arrays import Floats

# Close under the sonar, one sample covers many pixels of ground. Past this many it is a smear, not texture.
_MOST_STRETCH = 4


def ground_range(echoes: Floats, altitudes: Floats) -> Floats:
    """Echoes (pings, samples) at equal steps of ground from the track. NaN where nothing was seen."""
    samples = echoes.shape[1]
    ground = np.arange(samples, dtype=np.float32)
    slant = np.sqrt(ground**2 + np.square(altitudes[:, None], dtype=np.float32))
    before = np.minimum(slant.astype(np.intp), samples - 2)
    near, far = (np.take_along_axis(echoes, index, axis=1) for index in (before, before + 1))
    values = near + (far - near) * (slant - before.astype(np.float32))
    values[(slant > _last_recorded(echoes)[:, None]) | (slant > _MOST_STRETCH * ground)] = np.nan
    return np.asarray(values)


def _last_recorded(echoes: Floats) -> Floats:
    """Pings that are shorter than the image is wide are padded with zeros."""
    heard = echoes > 0
    return np.where(heard.any(axis=1), echoes.shape[1] - 1 - heard[:, ::-1].argmax(axis=1), -1.0)
