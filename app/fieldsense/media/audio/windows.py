"""Cut a stream of samples into windows, in constant memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.media.signals import Audio
from fieldsense.parts import Part


class Windowing(Part, kind="windowing"):
    length_s: float
    hop_s: float

    def cut(self, blocks: Iterable[Floats], rate: int) -> Iterator[tuple[int, Audio]]:
        """Each window with the index of its first sample.

        A recording shorter than a window comes whole. A tail that the last hop leaves out gets a window
        that ends with the recording, unless it is a sliver such as a codec's padding.
        """
        length = round(self.length_s * rate)
        hop = min(length, max(1, round(self.hop_s * rate)))
        held: Floats = np.empty(0, np.float32)
        held_from = start = covered = 0
        for block in blocks:
            held = np.concatenate([held, block]) if len(held) else block
            while start + length <= held_from + len(held):
                yield start, Audio(held[start - held_from : start - held_from + length], rate)
                covered = start + length
                start += hop
            spent = max(0, len(held) - length)
            held, held_from = held[spent:], held_from + spent
        if not covered or held_from + len(held) - covered > length // 10:
            yield held_from, Audio(held, rate)
