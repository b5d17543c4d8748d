"""BirdNET as an extractor: its embedding, for a user's own labels, and its own outputs."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones.birdnet import RATE, WINDOW_S, network
from fieldsense.features.backbones.birdnet_files import LABEL_COUNT
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import magnitudes
from fieldsense.media.signals import Audio
from fieldsense.media.windows import Windowing

BIRDNET_WINDOWS = Windowing(length_s=WINDOW_S, hop_s=WINDOW_S)
LOGIT_LIMIT = 20
"""BirdNET-Analyzer clips logits here, either way."""

# The loudest cell of white noise stays under this multiple of the usual level.
_NOISE_SWING = 1.6


class BirdnetEmbedding(AudioExtractor, kind="birdnet-embedding"):
    """1,024 numbers of unit length for a window of up to three seconds."""

    rate: int = RATE

    def extract(self, signal: Audio) -> Floats:
        row = network().embedding(signal.samples)[None]
        return row / np.linalg.norm(row)

    def prepare(self) -> None:
        network()


class BirdnetLogits(BirdnetEmbedding, kind="birdnet-logits"):
    """BirdNET's own verdict on a window: the log-odds of each of its labels."""

    def extract(self, signal: Audio) -> Floats:
        # The network takes white noise for a Lesser Spotted Woodpecker, at twice its threshold.
        if is_white_noise(signal):
            return np.full((1, LABEL_COUNT), -LOGIT_LIMIT, np.float32)
        return network().logits(signal.samples)[None]


def is_white_noise(audio: Audio) -> bool:
    """Whether no moment and no band stands above one even level."""
    spectrogram = magnitudes(audio.samples, n_fft=512, hop=512)[:, :160]
    if len(spectrogram) < 64:
        return False
    # Cells of 0.17 s by 375 Hz, up to the 15 kHz that BirdNET hears.
    cells = spectrogram[: len(spectrogram) // 16 * 16].reshape(-1, 16, 40, 4).mean(axis=(1, 3))
    # The level is taken below 3 kHz, which any sample rate keeps.
    return bool(cells.max() <= _NOISE_SWING * cells[:, :8].mean(axis=0).min())
