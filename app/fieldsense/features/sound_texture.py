"""The texture of a machine's sound: as Whisper hears it, as DINOv2 sees its spectrogram, and its beat."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features import periodicity
from fieldsense.features.backbones import dinov2, whisper
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import magnitudes, mel_filters, without_offset
from fieldsense.media.signals import Audio

_NEURONS = 2048
_TOKEN_WIDTH = 384
# Frames long enough to part the harmonics of a rotor, which Whisper's 25 ms blur.
_N_FFT = 1024
_HOP = 240
_BLACK_TO_WHITE_DB = 50


class SoundTexture(AudioExtractor, kind="sound-texture"):
    """One row for a window of up to 30 s, unchanged by gain."""

    rate: int = whisper.RATE
    whisper_layers: int = 3
    dinov2_layers: tuple[int, ...] = (5, 8, 11)
    """Counted from 0. Each gives its class token and the mean of its patches."""
    patch_spread: bool = False
    """Whether each also gives its patches' standard deviation."""
    top_hz: float = 7800
    patches_high: int = 12
    frames_per_column: int = 2
    periodic: bool = False
    """Whether the row ends in the features of `periodicity`."""

    @property
    def block_weights(self) -> Floats:
        """A factor for each standardised feature, which gives each of the descriptions an equal say."""
        heard = 2 * self.whisper_layers * _NEURONS
        seen = (2 + self.patch_spread) * len(self.dinov2_layers) * _TOKEN_WIDTH
        sizes = np.array([heard, seen, *(periodicity.BEATS, periodicity.TONES) * self.periodic])
        return np.repeat(np.sqrt(seen / sizes * [1, 1, 0.5, 0.5][: len(sizes)], dtype=np.float32), sizes)

    def prepare(self) -> None:
        self._whisper.session()
        self._dinov2.session()

    def extract(self, signal: Audio) -> Floats:
        samples = without_offset(signal.samples)
        heard = self._whisper.run(whisper.encoder_input(whisper.levelled(whisper.mel_powers(samples))))
        seen = self._dinov2.run(dinov2.encoder_input(self.spectrogram_picture(samples)[..., None]))
        blocks = [
            block for neurons in heard for block in (neurons.mean(axis=0), np.sqrt(neurons.std(axis=0)))
        ]
        for layer in self.dinov2_layers:
            whole, patches = seen[layer][0], seen[layer][1:]
            blocks += [whole, patches.mean(axis=0), patches.std(axis=0)][: 2 + self.patch_spread]
        if self.periodic:
            narrowed = Audio(samples, self.rate).resampled(periodicity.RATE)
            blocks.append(periodicity.periodicity(narrowed.samples))
        return np.concatenate(blocks)[None]

    def spectrogram_picture(self, samples: Floats) -> Floats:
        """Grey levels from 0 to 1 with high pitches on top, in whole patches. A frame is 15 ms."""
        bands = self.patches_high * dinov2.PATCH
        filters = mel_filters(rate=self.rate, n_fft=_N_FFT, bands=bands, low_hz=20, high_hz=self.top_hz)
        powers = filters @ np.square(magnitudes(samples, n_fft=_N_FFT, hop=_HOP, centred=True)).T
        levels = 10 * np.log10(powers[::-1] / (powers.mean() + 1e-30) + 1e-9)
        # Half of each band's mean goes, so that faint bands fit the grey scale and the slope still shows.
        levels -= 0.5 * levels.mean(axis=1, keepdims=True)
        grey = np.clip((levels - np.median(levels)) / _BLACK_TO_WHITE_DB + 0.5, 0, 1)
        grey = np.pad(
            grey, ((0, 0), (0, -grey.shape[1] % (self.frames_per_column * dinov2.PATCH))), "symmetric"
        )
        picture: Floats = grey.reshape(bands, -1, self.frames_per_column).mean(axis=2)
        return picture

    @property
    def _whisper(self) -> Encoder:
        return Encoder(WHISPER, self.whisper_layers)

    @property
    def _dinov2(self) -> Encoder:
        return Encoder(DINOV2, max(self.dinov2_layers) + 1)
