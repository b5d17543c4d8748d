"""Decode any supported recording, as a stream of blocks or whole.

All that can be decoded is used. What is missing is told through `media.warnings`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import BinaryIO, Literal, TypeAlias

import numpy as np
import soxr

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError
from fieldsense.media.audio import wav
from fieldsense.media.audio.channels import Downmix
from fieldsense.media.audio.track import Track, check_length, compare_length
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import Source, opened

Channel: TypeAlias = int | Literal["each"] | None
"""One channel, counted from 1; each on its own; or None for a mix of all."""

# Some recorders count their own header into the sound.
_WAV_TOLERANCE_S = 0.05


def read_audio(source: Source, *, rate: int, limits: Limits = DEFAULT_LIMITS) -> Audio:
    """A whole recording, from a path, bytes or an open file, as mono samples at `rate` Hz."""
    return Audio(np.concatenate(list(stream_audio(source, rate=rate, limits=limits))), rate)


def stream_audio(
    source: Source, *, rate: int, channel: Channel = None, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Floats]:
    """Float32 blocks at `rate` Hz, of shape (frames,), or (frames, channels) if `channel` is "each"."""
    with opened(source) as file, open_track(file, limits) as track:
        yield from decoded(track, rate=rate, channel=channel)


@contextmanager
def open_track(
    file: BinaryIO, limits: Limits = DEFAULT_LIMITS, *, wanted_from_s: float = 0
) -> Iterator[Track]:
    """A recording's header, and its samples as they are stored.

    Where it saves decoding, some of the sound before `wanted_from_s` is left out. `skipped_s` says how much.
    """
    if found := wav.read_wav(file):
        check_length(found.held_s, limits)
        if found.held_s and found.stated_s:
            compare_length(found.held_s, found.stated_s, _WAV_TOLERANCE_S)
        if found.layout.is_plain:
            layout, exact = found.layout, file.seekable()
            yield Track(layout.rate, layout.channels, found.held_s, exact, found.tags, wav.blocks(file))
            return
    # It is slow to import, and most recorders write plain WAV.
    from fieldsense.media.audio import ffmpeg

    overlong = bool(found and found.held_s > (found.stated_s or 0))
    with ffmpeg.open_track(file, limits, ignore_length=overlong, wanted_from_s=wanted_from_s) as track:
        yield track._replace(tags=found.tags) if found else track


def decoded(track: Track, *, rate: int, channel: Channel = None) -> Iterator[Floats]:
    """As `stream_audio`, for a track that is open already."""
    empty = True
    for native_rate, run in groupby(_chosen(track.blocks, channel), itemgetter(1)):
        resampler = None
        for block, _ in run:
            check_abandoned()
            empty = False
            if native_rate != rate:
                resampler = resampler or soxr.ResampleStream(native_rate, rate, block[0].size)
            yield resampler.resample_chunk(block) if resampler else block
        if resampler:
            yield resampler.resample_chunk(block[:0], last=True)
    if empty:
        raise InputError("the recording is empty: it has a header and no sound", "empty_file")


def _chosen(blocks: Iterable[tuple[Floats, int]], channel: Channel) -> Iterator[tuple[Floats, int]]:
    channels, downmix = 0, None
    for samples, rate in blocks:
        if not channels:
            channels = samples.shape[1]
            downmix = Downmix(channels) if channel is None and channels > 1 else None
            if isinstance(channel, int) and not 1 <= channel <= channels:
                raise InputError(
                    f"there is no channel {channel}: the recording has {channels}", "no_such_channel"
                )
        if samples.shape[1] != channels:
            # Where recordings were joined, the first decides.
            samples = np.repeat(samples.mean(axis=1, keepdims=True), channels, axis=1)
        if downmix:
            yield downmix.mix(samples), rate
        else:
            yield np.ascontiguousarray(samples if channel == "each" else samples[:, (channel or 1) - 1]), rate
    if downmix:
        downmix.report()
