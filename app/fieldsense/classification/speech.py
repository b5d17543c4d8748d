"""Cut a conversation into utterances."""

from collections.abc import Iterator

import numpy as np
import soxr
import webrtcvad

from fieldsense.arrays import Floats
from fieldsense.media.audio.windows import Cutter
from fieldsense.media.signals import Audio

_FRAME_S = 0.03
_VOICE_RATE = 8000
# Of 0 to 3. The strictest splits sentences in noise.
_STRICTNESS = 2
# In frames. A pause of 0.45 s ends an utterance, and the gaps within a sentence are shorter.
_PAUSE = 15
_MARGIN = 4
_FEWEST_VOICED = 8
_LONGEST = 333
# The detector's thresholds are absolute, so it hears each frame relative to the loudest of late.
_PEAK_LEVEL = 12_000
_PEAK_DECAY = 0.998
_LEAST_PEAK = 0.01


class UtteranceCutter(Cutter):
    """Cuts one channel at its pauses, by WebRTC's voice detector. It holds at most ten seconds.

    Speech that runs on for longer is cut at its quietest moment in the later half.
    """

    def __init__(self, rate: int) -> None:
        self._rate, self._frame = rate, round(_FRAME_S * rate)
        self._voice, self._peak = webrtcvad.Vad(_STRICTNESS), _LEAST_PEAK
        self._rest: Floats = np.empty(0, np.float32)
        self._frames: list[Floats] = []
        self._voiced: list[bool] = []
        self._start = 0

    def add(self, block: Floats) -> Iterator[tuple[int, Audio]]:
        samples = np.concatenate([self._rest, block])
        whole, self._rest = np.split(samples, [len(samples) // self._frame * self._frame])
        for frame in whole.reshape(-1, self._frame):
            self._frames.append(frame)
            self._voiced.append(self._is_voiced(frame))
            if not any(self._voiced):
                yield from self._cut(len(self._frames) - _MARGIN)
            elif not any(self._voiced[-_PAUSE:]):
                yield from self._cut(len(self._frames) - _PAUSE + _MARGIN)
            elif len(self._frames) >= _LONGEST:
                levels = np.convolve(np.var(self._frames[_LONGEST // 2 :], axis=1), np.ones(3), "valid")
                yield from self._cut(_LONGEST // 2 + 1 + int(levels.argmin()))

    def finish(self) -> Iterator[tuple[int, Audio]]:
        return self._cut(len(self._frames))

    def _is_voiced(self, frame: Floats) -> bool:
        length = round(_FRAME_S * _VOICE_RATE)
        heard = np.resize(soxr.resample(frame - frame.mean(), self._rate, _VOICE_RATE, "LQ"), length)
        self._peak = max(_LEAST_PEAK, _PEAK_DECAY * self._peak, float(np.abs(heard).max()))
        pcm = (heard * (_PEAK_LEVEL / self._peak)).astype(np.int16)
        return bool(self._voice.is_speech(pcm.tobytes(), _VOICE_RATE))

    def _cut(self, count: int) -> Iterator[tuple[int, Audio]]:
        """Let go of the first `count` frames, as an utterance if enough of them hold a voice."""
        count = max(count, 0)
        if sum(self._voiced[:count]) >= _FEWEST_VOICED:
            yield self._start, Audio(np.concatenate(self._frames[:count]), self._rate)
        del self._frames[:count], self._voiced[:count]
        self._start += count * self._frame
