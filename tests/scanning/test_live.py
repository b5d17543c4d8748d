import io
import json
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import fieldsense
from fieldsense.errors import InputError
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.signals import Audio
from fieldsense.media.warnings import handle_warnings
from tests.recordings import GULL, RATE, WREN, events, soundscape, wav
from tests.synthetic import audio_bytes

SOUND = soundscape(40, [(0, 20, WREN), (20, 30, GULL)])
WINDOWS = [(0, 10, WREN), (10, 20, WREN), (20, 30, GULL)]


class Microphone(io.RawIOBase):
    """Gives its pieces one at a time, and counts the bytes that it has given."""

    def __init__(self, pieces):
        self.pieces, self.given = iter(pieces), 0

    def read(self, size):
        self.given += len(piece := next(self.pieces, b""))
        return piece


def microphone(content):
    return Microphone(content[at : at + 256] for at in range(0, len(content), 256))


def endless(content):
    """The header that `arecord` writes to a pipe."""
    return content[:40] + (1 << 31).to_bytes(4, "little") + content[44:]


@pytest.mark.parametrize("kind", ["wav", "flac"])
@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_each_detection_is_written_before_a_second_more_has_arrived(listener, kind, rate):
    content = audio_bytes(Audio(SOUND, RATE).resampled(rate).samples, kind, rate)
    source, lines, arrived = microphone(content), [], []

    class Output(io.BytesIO):
        def flush(self):
            lines.append(json.loads(self.getvalue().splitlines()[-1]))
            arrived.append(read_audio(content[: source.given], rate=RATE).duration_s)

    reply = fieldsense.scan(listener, source, out=Output(), format="jsonl", name="20260302T053000Z")
    assert events({"detections": lines}) == WINDOWS
    assert max(at - line["end"] for at, line in zip(arrived, lines, strict=True)) < (
        0.3 if kind == "wav" else 1
    )
    assert lines[1]["time"] == "2026-03-02T05:30:10.000+00:00"
    assert (reply["duration"], reply["windows"]["total"]) == (40, 4)


def test_a_stream_outlasts_its_header_in_constant_memory_and_tells_of_silence_at_once(listener):
    model, peaks, second = fieldsense.load(listener), [], bytes(2 * RATE)
    for seconds in (150, 150, 450):
        source, told = Microphone([wav(np.zeros(RATE))] + [second] * (seconds - 1)), []
        tracemalloc.start()
        with handle_warnings(
            lambda text, source=source, told=told: told.append((source.given // len(second), text))
        ):
            reply = fieldsense.scan(model, source, out=io.BytesIO(), format="jsonl")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        [(when, warning)] = told
        assert reply["warnings"] == [warning]
        assert (reply["duration"], when < 22, "may be dead" in warning) == (seconds, True, True)
    assert peaks[2] < 1.2 * peaks[1]


def test_a_live_scan_adds_to_its_file_and_other_formats_wait_for_the_end(listener, tmp_path):
    for _ in range(2):
        fieldsense.scan(listener, microphone(wav(SOUND)), out=tmp_path / "log.jsonl")
    assert (
        events({"detections": map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())})
        == 2 * WINDOWS
    )
    assert fieldsense.scan(listener, microphone(wav(SOUND))) == fieldsense.scan(listener, wav(SOUND))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (SOUND[:50_000].tobytes(), "WAV")], ids=["none", "raw"]
)
def test_a_stream_without_a_header_is_refused(listener, content, cause):
    with pytest.raises(InputError, match=cause):
        fieldsense.scan(listener, microphone(content), out=io.BytesIO(), format="jsonl")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no named pipes of this kind")
def test_a_named_pipe_is_a_live_stream(listener, tmp_path):
    os.mkfifo(pipe := tmp_path / "microphone")
    threading.Thread(target=pipe.write_bytes, args=[wav(SOUND)], daemon=True).start()
    fieldsense.scan(listener, pipe, out=(out := io.BytesIO()), format="jsonl")
    assert events({"detections": map(json.loads, out.getvalue().splitlines())}) == WINDOWS


def test_the_command_prints_while_its_input_is_still_open(listener):
    arguments = [sys.executable, "-m", "fieldsense", "scan", listener, "-", "--format", "jsonl"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(endless(wav(SOUND[: round(10.5 * RATE)])))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["label"] == WREN
    assert process.returncode == 0
