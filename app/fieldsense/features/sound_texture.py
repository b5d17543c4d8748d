"""The texture of a machine's sound, as Whisper hears it and as DINOv2 sees its spectrogram."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones import dinov2, whisper
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import magnitudes, mel_filters, without_offset
from fieldsense.media.signals import Audio

_HEARING = Encoder(WHISPER, 3)
_SIGHT = Encoder(DINOV2, 12)
_SEEN_LAYERS = (5, 8, 11)
_HEARD_FEATURES = 2 * _HEARING.layers * 2048
_SEEN_FEATURES = 2 * len(_SEEN_LAYERS) * 384

# Frames long enough to part the harmonics of a rotor, which Whisper's 25 ms blur.
_N_FFT = 1024
_HOP = 240
_BANDS = 12 * dinov2.PATCH
_BLACK_TO_WHITE_DB = 50

BLOCK_WEIGHTS = np.repeat(
    np.array([(_SEEN_FEATURES / _HEARD_FEATURES) ** 0.5, 1], np.float32), [_HEARD_FEATURES, _SEEN_FEATURES]
)
"""A factor for each standardised feature, which gives the two encoders an equal say."""


class SoundTexture(AudioExtractor, kind="sound-texture"):
    """One row for a window of up to 30 s, unchanged by gain."""

    rate: int = whisper.RATE

    def prepare(self) -> None:
        _HEARING.session()
        _SIGHT.session()

    def extract(self, signal: Audio) -> Floats:
        samples = without_offset(signal.samples)
        heard = _HEARING.run(whisper.encoder_input(whisper.levelled(whisper.mel_powers(samples))))
        seen = _SIGHT.run(dinov2.encoder_input(spectrogram_picture(samples, self.rate)[..., None]))
        blocks = [
            block for neurons in heard for block in (neurons.mean(axis=0), np.sqrt(neurons.std(axis=0)))
        ]
        blocks += [
            block for layer in _SEEN_LAYERS for block in (seen[layer][0], seen[layer][1:].mean(axis=0))
        ]
        return np.concatenate(blocks)[None]


def spectrogram_picture(samples: Floats, rate: int) -> Floats:
    """Grey levels from 0 to 1 with high pitches on top, in whole patches, a column every 30 ms."""
    filters = mel_filters(rate=rate, n_fft=_N_FFT, bands=_BANDS, low_hz=20, high_hz=7800)
    powers = filters @ np.square(magnitudes(samples, n_fft=_N_FFT, hop=_HOP, centred=True)).T
    levels = 10 * np.log10(powers[::-1] / (powers.mean() + 1e-30) + 1e-9)
    # Half of each band's mean goes, so that faint bands fit the grey scale and the slope still shows.
    levels -= 0.5 * levels.mean(axis=1, keepdims=True)
    grey = np.clip((levels - np.median(levels)) / _BLACK_TO_WHITE_DB + 0.5, 0, 1)
    grey = np.pad(grey, ((0, 0), (0, -grey.shape[1] % (2 * dinov2.PATCH))), "symmetric")
    picture: Floats = (grey[:, ::2] + grey[:, 1::2]) / 2
    return picture
