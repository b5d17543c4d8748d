"""Decode any supported recording, as a stream of mono blocks or whole."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

import av
import numpy as np
import soxr
from av.container import InputContainer

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media.audio.wav import chunks, plain_wav
from fieldsense.media.formats import AUDIO_FORMATS, wrong_kind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import Source, opened, size_of

_OPEN_OPTIONS = {
    # Playlist formats would make FFmpeg open the paths and URLs that an upload names.
    "format_whitelist": "wav,w64,aiff,flac,mp3,aac,ogg,mov,matroska",
    "protocol_whitelist": "none",
    # FFmpeg searches a WAV's packets for hidden surround sound, which takes 50 times as long as reading it.
    "max_probe_packets": "1",
    "max_size": "32768",
}
_BLOCK_SAMPLES = 1 << 16
_SHORT_BYTES = 1 << 20
_PADDING_S = 1
_RATES_HZ = range(1000, 768_001)
# Float WAVs are sometimes saved on the scale of 32-bit integers. Anything larger is damage.
_LOUDEST = 2.0**32
# Programs that write a WAV to a pipe cannot go back to its header, and leave a size near 2 or 4 GiB.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 1 << 32))
_OGG_HEADER = 27
_LONGEST_OGG_PAGE = _OGG_HEADER + 255 + 255 * 255


def read_audio(source: Source, *, rate: int, limits: Limits = DEFAULT_LIMITS) -> Audio:
    """A whole recording, from a path, bytes or an open file, as mono samples at `rate` Hz."""
    return Audio(np.concatenate(list(stream_audio(source, rate=rate, limits=limits))), rate)


def stream_audio(
    source: Source, *, rate: int, channel: int | None = None, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Floats]:
    """Mono float32 blocks, shape (n,), at `rate` Hz: one `channel`, counted from 1, or the mean of all."""
    with opened(source) as file, _track(file, limits) as track:
        resampler, decoded_s = None, 0.0
        for samples, native_rate in track.blocks:
            check_abandoned()
            block = _mono(samples, channel)
            decoded_s += len(block) / native_rate
            _check_length(decoded_s, limits)
            if native_rate != rate:
                resampler = resampler or soxr.ResampleStream(native_rate, rate, 1)
                block = resampler.resample_chunk(block)
            yield block
        if decoded_s == 0:
            raise InputError("the recording is empty: it has a header and no sound", "empty_file")
        # Codecs pad and trim by a few frames.
        if decoded_s < 0.98 * track.expected_s - 0.2:
            raise _cut(f"it holds {decoded_s:.1f} s of the {track.expected_s:.1f} s that its header states")
        if resampler:
            yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


class _Track(NamedTuple):
    blocks: Iterator[tuple[Floats, int]]
    """Samples of shape (frames, channels), and their rate."""
    expected_s: float


@contextmanager
def _track(file: BinaryIO, limits: Limits) -> Iterator[_Track]:
    if (wav := plain_wav(file)) and wav.rate in _RATES_HZ:
        _check_length(wav.frames / wav.rate, limits)
        yield _Track(((block, wav.rate) for block in wav.blocks(file, _BLOCK_SAMPLES)), wav.frames / wav.rate)
        return
    if _ends_early(file):
        raise _cut("it ends before the length that its header states")
    trust_length = declares_length(file)
    if size_of(file) > _SHORT_BYTES:
        _check_packets(file, limits, trust_length)
    with open_container(file) as container:
        stated_s = (container.duration or 0) / av.time_base if trust_length else 0
        _check_length(stated_s, limits)
        # A video's picture may outlast its sound.
        has_picture = container.streams.video and container.format.name not in ("mp3", "flac")
        yield _Track(_decoded_blocks(container), 0 if has_picture else stated_s)


def _mono(samples: Floats, channel: int | None) -> Floats:
    channels = samples.shape[1]
    if channel is not None and not 1 <= channel <= channels:
        raise InputError(f"there is no channel {channel}: the recording has {channels}", "no_such_channel")
    if channel is None and channels > 1:
        return samples @ np.full(channels, 1 / channels, np.float32)
    return np.ascontiguousarray(samples[:, (channel or 1) - 1])


def _check_packets(file: BinaryIO, limits: Limits, trust_length: bool) -> None:
    """Refuse an overlong recording whose header gives no sure length, before any of it is decoded."""
    size = size_of(file)
    with open_container(file) as container:
        stream = container.streams.audio[0]
        if trust_length and container.duration:
            return
        if stream.codec_context.name.startswith("pcm_"):
            # Not the header's length, which a recording that was written to a pipe lacks.
            stored_s = 8 * size / stream.bit_rate if stream.bit_rate else 0
            _check_length(min(stored_s, (container.duration or math.inf) / av.time_base), limits)
            return
        ticks, tick_s = 0, float(stream.time_base or 0)
        # Damage is for the decoder to name.
        with suppress(av.FFmpegError, ValueError, IndexError):
            for packet in container.demux(stream):
                check_abandoned()
                ticks += packet.duration or 0
                _check_length(ticks * tick_s - _PADDING_S, limits)


def open_container(file: BinaryIO) -> InputContainer:
    file.seek(0)
    try:
        container = av.open(_Nameless(file), "r", container_options=_OPEN_OPTIONS, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError):
        raise wrong_kind(file, "audio") or _undecodable("its header is cut or damaged") from None
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        container.close()
        raise wrong_kind(file, "audio") or UnsupportedFormatError(
            f"the file has no sound track that can be read; send {AUDIO_FORMATS}"
        )
    return container


class _Nameless:
    """A file without its name, which FFmpeg would take as a hint of the format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):
            # FFmpeg probes past both ends and expects C's answer.
            return -1


def _decoded_blocks(container: InputContainer) -> Iterator[tuple[Floats, int]]:
    for frame in _float_frames(container, container.streams.audio[0]):
        if frame.sample_rate not in _RATES_HZ:
            raise _undecodable(f"its sample rate of {frame.sample_rate} Hz is outside 1 to 768 kHz")
        values = np.asarray(frame.to_ndarray(), np.float32)
        samples = values.T if frame.format.is_planar else values.reshape(-1, frame.layout.nb_channels)
        if not np.abs(samples).max(initial=0) <= _LOUDEST:
            raise _undecodable("it holds samples that are not finite numbers")
        yield samples, frame.sample_rate


def _float_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """A codec's small frames are gathered first, since converting each costs as much as decoding it."""
    gathered, to_float = av.AudioFifo(), av.AudioResampler(format="flt")

    def converted(frame: av.AudioFrame | None) -> list[av.AudioFrame]:
        # Lossy codecs give floats already, and a converter is slow to set up.
        if frame and frame.format.name == "fltp" and frame.layout.nb_channels <= 2:
            return [frame]
        return to_float.resample(frame)

    try:
        for frame in _decoded_frames(container, stream):
            frame.pts = None
            gathered.write(frame)
            if gathered.samples >= _BLOCK_SAMPLES:
                yield from converted(gathered.read())
        if gathered.samples:
            yield from converted(gathered.read())
    except (av.FFmpegError, ValueError, IndexError):
        raise _undecodable("its sound data is cut or damaged, or changes format midway") from None


def _decoded_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    started = broken = False
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            # Tags and padding before or after the sound do not decode. A hole within it would shift
            # every later time, so that is an error.
            broken = started
            continue
        if broken and frames:
            raise _undecodable("its sound data is damaged")
        started = started or bool(frames)
        yield from frames


def _ends_early(file: BinaryIO) -> bool:
    """Whether a WAV stops inside its sound chunk, or an Ogg inside a page."""
    size = size_of(file)
    if (mark := file.read(4)) == b"RIFF":
        return _wav_ends_early(file, size)
    return mark == b"OggS" and _ogg_ends_early(file, size)


def declares_length(file: BinaryIO) -> bool:
    """Whether FFmpeg's duration is a fact. For MP3 without a Xing frame, and raw AAC, it is a guess."""
    file.seek(0)
    head = file.read(10)
    start = 0
    if head[:3] == b"ID3":
        start = 10 + sum(
            (byte & 0x7F) << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False)
        )
    file.seek(start)
    head = file.read(64)
    marks = (b"fLaC", b"ftyp", b"\x1aE\xdf\xa3", b"Xing", b"Info", b"VBRI", b"FORM")
    return any(mark in head for mark in marks)


def _wav_ends_early(file: BinaryIO, size: int) -> bool:
    for name, length in chunks(file):
        if not name:
            return True
        if name == b"data":
            # Some recorders count their own header into the chunk, so allow for that much.
            missing = file.tell() + length - size
            return missing > min(512, length // 100) and not any(length in sizes for sizes in _UNKNOWN_SIZES)
    return False


def _ogg_ends_early(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - _LONGEST_OGG_PAGE))
    _, mark, page = file.read().rpartition(b"OggS\0")
    page = mark + page
    if len(page) < _OGG_HEADER:
        return True
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) < body + sum(page[_OGG_HEADER:body])


def _check_length(seconds: float, limits: Limits) -> None:
    if seconds > limits.max_audio_seconds:
        raise LimitError(
            f"the recording is longer than the limit of {limits.max_audio_seconds:g} s", "audio_too_long"
        )


def _undecodable(cause: str) -> InputError:
    return InputError(f"the recording cannot be decoded: {cause}", "undecodable_audio")


def _cut(cause: str) -> InputError:
    return InputError(f"the recording is cut short: {cause}", "truncated_audio")
