"""How an utterance sounds: the mean activity of the neurons in Whisper's first layers."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones import whisper
from fieldsense.features.backbones.checkpoints import WHISPER
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import sounding, without_offset
from fieldsense.media.signals import Audio

_SPEECH_RANGE_DB = 35
_MARGIN_FRAMES = 10


class Voice(AudioExtractor, kind="voice"):
    """One row for a window of up to 30 s. Later layers follow the language, and mislead in another one."""

    rate: int = whisper.RATE
    layers: int = 4

    def prepare(self) -> None:
        self._encoder.session()

    def extract(self, signal: Audio) -> Floats:
        powers = whisper.levelled(_trimmed(whisper.mel_powers(without_offset(signal.samples))))
        layers = self._encoder.run(whisper.encoder_input(powers))
        return np.concatenate([neurons.mean(axis=0) for neurons in layers])[None]

    @property
    def _encoder(self) -> Encoder:
        return Encoder(WHISPER, self.layers)


def _trimmed(powers: Floats) -> Floats:
    """Without the silence before and after, which only says when someone pressed a button."""
    heard = np.flatnonzero(sounding(powers.sum(axis=1), within_db=_SPEECH_RANGE_DB))
    if not len(heard):
        return powers
    return powers[max(0, heard[0] - _MARGIN_FRAMES) : heard[-1] + 1 + _MARGIN_FRAMES]
