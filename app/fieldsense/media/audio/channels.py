"""Mix a recording's channels to one without losing the sound."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.media.warnings import warn

_STEPS_A_BLOCK = 1500
_CLEAR, _SLIGHT, _ALIKE = 0.5, 0.1, 0.8
_DEAD_POWER = 1e-5
_FADE_FRAMES = 256


class Downmix:
    """The mean of the channels. One that is out of phase with the loudest is inverted, or both would cancel.

    Correlations are those of the steps between samples, which an offset or wind cannot rule.
    """

    def __init__(self, channels: int) -> None:
        self._scatter = np.zeros((channels, channels))
        self._weights: Floats | None = None

    def mix(self, samples: Floats) -> Floats:
        """Shape (frames, channels) to (frames,)."""
        stride = len(samples) // _STEPS_A_BLOCK | 1
        steps = np.subtract(samples.T[:, 1::stride], samples.T[:, :-1:stride], dtype=np.float64, order="C")
        self._scatter += (scatter := steps @ steps.T)
        loudest = int(self._scatter.diagonal().argmax())
        now, so_far = _correlations(scatter, loudest), _correlations(self._scatter, loudest)
        signs = np.where(np.where(np.abs(now) > _CLEAR, now, so_far) < -_SLIGHT, -1, 1)
        weights = (signs * signs[0] / len(signs)).astype(np.float32)
        mono: Floats = samples @ weights
        if self._weights is not None and (change := self._weights - weights).any():
            # A sudden change would click.
            head = samples[:_FADE_FRAMES]
            mono[: len(head)] += np.linspace(1, 0, len(head), dtype=np.float32) * (head @ change)
        self._weights = weights
        return mono

    def report(self) -> None:
        """Warn of how the channels were used, unless they were all alike."""
        powers = self._scatter.diagonal()
        live = powers >= _DEAD_POWER * powers.max()
        if not powers.any():
            return
        correlations = _correlations(self._scatter, int(powers.argmax()))
        for channel in np.flatnonzero(~live):
            warn(f"channel {channel + 1} is silent, so the sound is that of the rest")
        if (correlations[live] < -_CLEAR).any():
            warn("its channels are out of phase, so one was inverted before they were mixed")
        elif (correlations[live] < _ALIKE).any():
            warn("its channels differ, and were mixed to one: a scan with --channel each keeps them apart")


def _correlations(scatter: Floats, channel: int) -> Floats:
    correlations: Floats = scatter[channel] / np.sqrt(scatter[channel, channel] * scatter.diagonal() + 1e-60)
    return correlations
