"""Ten measures of how an utterance is spoken: its length, pitch, energy and formants."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.prosody.formants import find_formants
from fieldsense.features.prosody.pitch import FRAME_S, HOP_S, track_pitch
from fieldsense.features.spectrum import frames, pre_emphasised, sounding, without_offset
from fieldsense.media.signals import Audio

PROSODY_NAMES = (
    "duration_s",
    "mean_pitch_hz",
    "highest_pitch_hz",
    "pitch_change_hz_per_s",
    "mean_energy_db",
    "energy_range_db",
    "mean_formant_hz",
    "formant_change_hz_per_s",
    "formant_slope_db_per_khz",
    "formant_height_db",
)


class Prosody(AudioExtractor, kind="prosody"):
    """One row, in the order of `PROSODY_NAMES`. Without a voiced frame, pitch and formant measures are 0."""

    rate: int = 10_000
    silence_db: float = 35.0

    def extract(self, signal: Audio) -> Floats:
        length, hop = round(FRAME_S * self.rate), round(HOP_S * self.rate)
        framed = frames(without_offset(signal.samples), length, hop)
        powers = np.vecdot(framed, framed) / length
        spoken = np.flatnonzero(sounding(powers, within_db=self.silence_db))
        if len(spoken) == 0:
            return np.empty((0, len(PROSODY_NAMES)), np.float32)
        utterance = slice(spoken[0], spoken[-1] + 1)
        pitch = track_pitch(framed[utterance], rate=self.rate)
        voiced = np.flatnonzero(pitch)
        lifted = frames(pre_emphasised(signal.samples), length, hop)[utterance]
        hertz, heights = find_formants(lifted[voiced], rate=self.rate)
        found = ~np.isnan(hertz[:, -1])
        hertz, heights = hertz[found], heights[found]
        levels = 10 * np.log10(powers[spoken])
        row = (
            len(pitch) * HOP_S,
            _mean(pitch[voiced]),
            pitch.max(),
            _change_per_s(pitch[voiced], voiced),
            levels.mean(),
            np.ptp(levels),
            _mean(hertz),
            _change_per_s(hertz, voiced[found]),
            _mean(_slopes(hertz / 1000, heights)),
            _mean(heights),
        )
        return np.array([row], np.float32)


def _mean(values: Floats) -> float:
    return float(values.mean()) if values.size else 0.0


def _change_per_s(values: Floats, frame_numbers: Integers) -> float:
    """The mean size of the step between neighbouring frames. Steps across a gap are left out."""
    return _mean(np.abs(np.diff(values, axis=0))[np.diff(frame_numbers) == 1]) / HOP_S


def _slopes(x: Floats, y: Floats) -> Floats:
    """The least-squares slope of each row."""
    x = x - x.mean(axis=1, keepdims=True)
    slopes: Floats = np.vecdot(x, y) / np.vecdot(x, x)
    return slopes
