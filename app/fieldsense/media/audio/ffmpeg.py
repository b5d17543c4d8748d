"""Compressed recordings, through FFmpeg, and the signs of damage that it passes over in silence."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import UnsupportedFormatError
from fieldsense.media.audio.track import (
    RATES_HZ,
    Track,
    block_frames,
    check_length,
    compare_length,
    finite,
    undecodable,
)
from fieldsense.media.formats import AUDIO_FORMATS, wrong_kind
from fieldsense.media.limits import Limits
from fieldsense.media.source import Pipe, size_of
from fieldsense.media.warnings import warn

_OPEN_OPTIONS = {
    # Playlist formats would make FFmpeg open the paths and URLs that an upload names.
    "format_whitelist": "wav,w64,aiff,au,caf,wv,flac,mp3,aac,ogg,mov,matroska,amr,asf",
    "protocol_whitelist": "none",
    # FFmpeg searches a WAV's packets for hidden surround sound, which takes 50 times as long as reading it.
    "max_probe_packets": "1",
}
# Before version 19, PyAV refuses a file for a tag that is not UTF-8 unless it is told not to.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_READ_ERRORS = (av.FFmpegError, ValueError, IndexError)
_NEEDS_FILE = ", or it is an M4A, which must be read as a file and not as a stream"
_SHORT_BYTES = 1 << 20
# Codecs pad and trim by a few frames.
_PADDING_S = 0.3
# An MP3 frame borrows bits from those before it.
_SETTLING_S = 1
# A smaller step in the timestamps is jitter, and a larger one is a new clock.
_GAPS_S = (0.05, 600)
_XING_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)
_OGG_HEADER = 27
_LONGEST_OGG_PAGE = _OGG_HEADER + 255 + 255 * 255


@contextmanager
def open_track(
    file: BinaryIO, limits: Limits, *, ignore_length: bool = False, wanted_from_s: float = 0
) -> Iterator[Track]:
    """The first sound track. With `ignore_length`, a WAV is read past the end that its header states."""
    declared = _declares_length(file)
    if file.seekable() and size_of(file) > _SHORT_BYTES and limits.max_audio_seconds < math.inf:
        _check_packets(file, limits, declared)
    cut = file.seekable() and _ogg_is_cut(file)
    with _open_container(file, ignore_length) as container:
        stream, duration_s = container.streams.audio[0], (container.duration or 0) / av.time_base
        check_length(declared * duration_s - _PADDING_S, limits)
        # A video's picture may outlast its sound.
        has_picture = container.streams.video and container.format.name not in ("mp3", "flac")
        stated_s = duration_s if declared and not has_picture else 0
        skipped_s = _skip_towards(container, min(wanted_from_s, duration_s))

        def blocks() -> Iterator[tuple[Floats, int]]:
            held_s = skipped_s
            for samples, rate in _blocks(container, live=not file.seekable()):
                check_length((held_s := held_s + len(samples) / rate) - _PADDING_S, limits)
                yield samples, rate
            if not held_s and (cut or stated_s > _PADDING_S):
                raise undecodable("it is cut before its first sound")
            if stated_s:
                compare_length(held_s, stated_s, _PADDING_S + stated_s / 2000)
            elif cut:
                warn(f"the recording is cut short: whatever followed {held_s:.1f} s is missing")

        tags = (stream.metadata | container.metadata).items()
        yield Track(
            rate=stream.codec_context.sample_rate,
            channels=stream.codec_context.layout.nb_channels,
            duration_s=duration_s,
            # MP3 files can be joined end to end, under the header of the first.
            exact=bool(stated_s) and container.format.name != "mp3",
            tags={key.lower(): text.encode(errors="replace") for key, text in tags},
            blocks=blocks(),
            skipped_s=skipped_s,
        )


def _skip_towards(container: InputContainer, time_s: float) -> float:
    """Pass over sound without decoding it, to a little before `time_s`. Returns the time that was reached.

    Only FLAC can be sought exactly. An MP3 of variable bit rate would land seconds away, so its packets are
    counted instead.
    """
    stream, kind = container.streams.audio[0], container.format.name
    # The longest FLAC frame, twice.
    margin_s = 2 * 65_535 / max(1, stream.codec_context.sample_rate)
    if kind not in ("flac", "mp3") or time_s <= margin_s + _SETTLING_S or not stream.time_base:
        return 0
    first, tick_s, reached_s = stream.start_time or 0, float(stream.time_base), 0.0
    # Damage is for the decoder to name.
    with suppress(*_READ_ERRORS):
        if kind == "flac":
            container.seek(first + int((time_s - margin_s) / tick_s), stream=stream)
        for packet in container.demux(stream):
            check_abandoned()
            if packet.pts is not None and packet.duration:
                reached_s = (packet.pts + packet.duration - first) * tick_s
                if reached_s + packet.duration * tick_s >= time_s - _SETTLING_S:
                    break
    return reached_s


def _open_container(file: BinaryIO, ignore_length: bool = False) -> InputContainer:
    def seek(offset: int, whence: int = 0) -> int:
        try:
            return file.seek(offset, whence)
        except (OSError, ValueError):
            # FFmpeg probes past both ends and expects C's answer.
            return -1

    file.seek(0)
    # PyAV warns of an option that the format has no use for.
    wav_options = {"max_size": "32768", "ignore_length": str(int(ignore_length))}
    options = _OPEN_OPTIONS | (wav_options if file.read(12)[8:] == b"WAVE" else {})
    file.seek(0)
    # Without the file's name, which FFmpeg would take as a hint of the format.
    reader: Any = (
        SimpleNamespace(read=file.read1)
        if isinstance(file, Pipe)
        else SimpleNamespace(read=file.read, tell=file.tell, seek=seek)
    )
    try:
        container: InputContainer = av.open(reader, "r", container_options=options, **_LENIENT)
    except (av.FFmpegError, OSError, ValueError):
        raise wrong_kind(file, "audio") or undecodable("its header is cut or damaged") from None
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        container.close()
        raise wrong_kind(file, "audio") or UnsupportedFormatError(
            f"the file has no sound track that can be read; send {AUDIO_FORMATS}"
        )
    return container


def _check_packets(file: BinaryIO, limits: Limits, declared: bool) -> None:
    """Refuse an overlong recording whose header gives no sure length, before any of it is decoded."""
    size = size_of(file)
    with _open_container(file) as container:
        stream = container.streams.audio[0]
        if declared and container.duration:
            return
        if stream.codec_context.name.startswith("pcm_"):
            # Not the header's length, which a recording that was written to a pipe lacks.
            stored_s = 8 * size / stream.bit_rate if stream.bit_rate else 0
            check_length(min(stored_s, (container.duration or math.inf) / av.time_base) - _PADDING_S, limits)
            return
        ticks, tick_s = 0, float(stream.time_base or 0)
        # Damage is for the decoder to name.
        with suppress(*_READ_ERRORS):
            for packet in container.demux(stream):
                check_abandoned()
                ticks += packet.duration or 0
                check_length(ticks * tick_s - _PADDING_S, limits)


def _blocks(container: InputContainer, *, live: bool) -> Iterator[tuple[Floats, int]]:
    """A codec's small frames are gathered first, since converting each costs as much as decoding it."""
    gathered, to_float = av.AudioFifo(), av.AudioResampler(format="flt")

    def emptied() -> Iterator[tuple[Floats, int]]:
        if not gathered.samples or (whole := gathered.read()) is None:
            return
        # Lossy codecs give floats already, and a converter is slow to set up.
        if whole.format.name == "fltp" and whole.layout.nb_channels <= 2:
            yield finite(np.asarray(whole.to_ndarray(), np.float32).T), whole.sample_rate
            return
        for frame in to_float.resample(whole):
            samples = np.asarray(frame.to_ndarray(), np.float32).reshape(-1, frame.layout.nb_channels)
            yield finite(samples), frame.sample_rate

    rate, size = -1, 0
    try:
        for frame, gap in _frames(container):
            if frame.sample_rate != rate:
                if (rate := frame.sample_rate) not in RATES_HZ:
                    raise undecodable(f"its sample rate of {rate} Hz is outside 100 Hz to 768 kHz")
                size = block_frames(rate, live=live)
            if gap:
                yield from emptied()
                for done in range(0, gap, size):
                    shape = min(size, gap - done), frame.layout.nb_channels
                    yield np.zeros(shape, np.float32), rate
            frame.pts = None
            try:
                gathered.write(frame)
            except ValueError:
                # The rate or the channels change where two recordings were joined.
                yield from emptied()
                gathered, to_float = av.AudioFifo(), av.AudioResampler(format="flt")
                gathered.write(frame)
            if gathered.samples >= size:
                yield from emptied()
        yield from emptied()
    except _READ_ERRORS:
        raise undecodable("its sound data is cut or damaged" + live * _NEEDS_FILE) from None


def _frames(container: InputContainer) -> Iterator[tuple[av.AudioFrame, int]]:
    """Each frame that decodes, with the count of samples that its timestamp shows to be missing before it."""
    position_s, lost_s, due_s = 0.0, 0.0, math.nan
    damaged, damaged_at = False, None
    end_s = (container.duration or math.inf) / av.time_base + (container.start_time or 0) / av.time_base
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                # Tags and padding before or after the sound do not decode either.
                damaged = position_s > 0
                continue
            for frame in frames:
                time_s, rate = due_s if frame.time is None else frame.time, max(1, frame.sample_rate)
                gap_s = time_s - due_s if _GAPS_S[0] < time_s - due_s < _GAPS_S[1] and time_s <= end_s else 0
                if (damaged or gap_s) and damaged_at is None:
                    damaged_at = position_s
                due_s, lost_s = time_s + frame.samples / rate, lost_s + gap_s
                position_s += gap_s + frame.samples / rate
                yield frame, round(gap_s * rate)
    except _READ_ERRORS:
        if not position_s:
            raise
        warn(f"the recording is damaged at {position_s:.1f} s: whatever followed is missing")
    if damaged_at is not None:
        effect = f"{lost_s:.1f} s are missing, and count as silence" if lost_s else "later times may be early"
        warn(f"the recording is damaged or joined at {damaged_at:.1f} s: the rest was used, but {effect}")


def _declares_length(file: BinaryIO) -> bool:
    """Whether FFmpeg's duration is a fact. For MP3 without a Xing frame, and raw AAC, it is a guess."""
    if not file.seekable():
        return False
    size = size_of(file)
    head = file.read(10)
    tag_size = sum((byte & 0x7F) << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False))
    start = file.seek(10 + tag_size if head[:3] == b"ID3" else 0)
    head = file.read(64)
    if xing := _XING_BYTES.search(head):
        # FFmpeg takes an MP3 that is a sixteenth larger than its header says for a joined one, and guesses.
        return size - start <= int.from_bytes(xing[1]) * 17 // 16
    return any(mark in head for mark in (b"fLaC", b"ftyp", b"\x1aE\xdf\xa3", b"VBRI", b"FORM"))


def _ogg_is_cut(file: BinaryIO) -> bool:
    """Whether the file is an Ogg that stops inside a page."""
    size = size_of(file)
    if file.read(4) != b"OggS":
        return False
    file.seek(max(0, size - _LONGEST_OGG_PAGE))
    _, mark, page = file.read().rpartition(b"OggS\0")
    page = mark + page
    if len(page) < _OGG_HEADER:
        return True
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) < body + sum(page[_OGG_HEADER:body])
