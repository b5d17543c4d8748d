"""BirdNET as an extractor: its embedding, for a user's own labels, and its own outputs."""

from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.files import birdnet_folder, read_network
from fieldsense.birdnet.names import names_in
from fieldsense.birdnet.network import RATE, WINDOW_S, run_network, session
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import magnitudes
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.signals import Audio
from fieldsense.model.frontend import Frontend
from fieldsense.scorers import LinearScorer

BIRDNET_WINDOWS = Windowing(length_s=WINDOW_S, hop_s=WINDOW_S)
LOGIT_LIMIT = 20
"""BirdNET-Analyzer clips logits here, either way."""

# Of an embedding, before it is scaled to unit length.
_USUAL_LENGTH = 14
# The loudest cell of plain noise stays under this multiple of the usual level.
_NOISE_SWING = 1.6


class BirdnetEmbedding(AudioExtractor, kind="birdnet-embedding"):
    """1,024 numbers of unit length for a window of up to three seconds."""

    rate: int = RATE

    def extract(self, signal: Audio) -> Floats:
        row = run_network([signal.samples]).embeddings
        return row / np.linalg.norm(row)

    def prepare(self) -> None:
        session()

    def prior(self, labels: Sequence[str]) -> LinearScorer | None:
        """BirdNET's own logit for each label that it knows, from a row of `extract`."""
        from fieldsense.birdnet.conversion import output_layer

        folder = birdnet_folder()
        found = {
            column: index
            for column, label in enumerate(labels)
            if (index := names_in(folder).find(label)) is not None
        }
        if not found:
            return None
        theirs, their_bias = output_layer(read_network(folder))
        weights, bias = (
            np.zeros((theirs.shape[1], len(labels)), np.float32),
            np.full(len(labels), -2 * LOGIT_LIMIT, np.float32),
        )
        for column, index in found.items():
            weights[:, column], bias[column] = _USUAL_LENGTH * theirs[index], their_bias[index]
        return LinearScorer(weights=weights, bias=bias)


class BirdnetLogits(BirdnetEmbedding, kind="birdnet-logits"):
    """BirdNET's own scores for a window: the log-odds of each of its labels."""

    def extract(self, signal: Audio) -> Floats:
        return window_logits([signal])


LOGITS_FRONTEND = Frontend(extractor=BirdnetLogits(), windowing=BIRDNET_WINDOWS)


def window_logits(windows: Sequence[Audio]) -> Floats:
    """Shape (windows, 6522). Plain noise gets the lowest logit for every label."""
    logits = run_network([window.samples for window in windows]).logits
    # The network takes plain noise for a Lesser Spotted Woodpecker, at twice its threshold.
    logits[[is_plain_noise(window) for window in windows]] = -LOGIT_LIMIT
    return logits


def is_plain_noise(audio: Audio) -> bool:
    """Whether no moment stands out, and no band above those below it: white to brown noise."""
    # Most windows fail on their start, which costs a quarter as much to check.
    return _is_flat(audio.samples[: 64 * 512 + 1]) and _is_flat(audio.samples)


def _is_flat(samples: Floats) -> bool:
    # Differences keep a rumble from leaking into the lowest band. Their gain is then taken out again.
    spectrogram = magnitudes(np.diff(samples), n_fft=512, hop=512)[:, 1:161]
    if len(spectrogram) < 64:
        return False
    spectrogram /= np.sin(np.pi * np.arange(1, 161) / 512)
    # Cells of 0.17 s by 375 Hz, up to the 15 kHz that BirdNET hears.
    cells = spectrogram[: len(spectrogram) // 16 * 16].reshape(-1, 16, 40, 4).mean(axis=(1, 3))
    levels = np.minimum.accumulate(cells.mean(axis=0))
    # Above what its sample rate keeps, a recording holds only a resampler's traces. Any rate keeps 3 kHz.
    return bool((cells <= _NOISE_SWING * np.maximum(levels, 0.01 * levels[7])).all())
