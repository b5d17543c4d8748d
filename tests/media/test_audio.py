import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media.audio.decoding import open_track, read_audio, stream_audio
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.limits import Limits
from fieldsense.media.warnings import collect_warnings
from tests.synthetic import CODECS, audio_bytes, call, image_bytes, seabed


def tone(rate, seconds=1):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


def saved(samples, rate, container="WAV", subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=container)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", CODECS)
def test_content_decides_the_format_and_bytes_equal_the_path(kind, tmp_path):
    content = audio_bytes(tone(48_000), kind)
    (tmp_path / "misnamed.m3u").write_bytes(content)
    audio = read_audio(content, rate=16_000)
    assert np.array_equal(audio.samples, read_audio(tmp_path / "misnamed.m3u", rate=16_000).samples)
    assert audio.duration_s == pytest.approx(1, abs=0.05)
    assert np.abs(np.fft.rfft(audio.samples, 16_000)).argmax() == 440


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_U8", 8000, 1),
        ("WAV", "PCM_24", 96_000, 2),
        ("WAVEX", "PCM_32", 44_100, 6),
        ("WAV", "FLOAT", 22_000, 12),
        ("WAV", "DOUBLE", 384_000, 1),
        ("RF64", "PCM_16", 48_000, 1),
        ("FLAC", "PCM_24", 11_025, 8),
        ("AIFF", "PCM_16", 32_000, 2),
        ("OGG", "VORBIS", 44_100, 10),
    ],
)
def test_any_rate_depth_and_channel_count_gives_the_same_sound(container, subtype, rate, channels):
    content = saved(np.tile(tone(rate)[:, None], channels), rate, container, subtype)
    samples = read_audio(content, rate=16_000).samples
    assert np.abs(samples - tone(16_000))[400:-400].max() < 0.03


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_infrasound_is_read_at_its_own_low_rate(container):
    rumble = 0.5 * np.sin(2 * np.pi * 17 * np.arange(250 * 30) / 250)
    samples = read_audio(saved(rumble, 250, container), rate=1000).samples
    assert (len(samples), np.abs(np.fft.rfft(samples)).argmax() / 30) == (30_000, 17)
    with pytest.raises(InputError, match="outside 100 Hz"):
        read_audio(saved(rumble, 50, container), rate=1000)


def test_one_channel_can_be_chosen():
    content = saved(np.column_stack([np.zeros(8000), tone(8000)]), 8000)
    assert not np.concatenate(list(stream_audio(content, rate=8000, channel=1))).any()
    assert np.concatenate(list(stream_audio(content, rate=8000, channel=2))) == pytest.approx(
        tone(8000), abs=1e-4
    )
    with pytest.raises(InputError, match="no channel 3"):
        list(stream_audio(content, rate=8000, channel=3))


def decoded(content, rate=16_000, **options):
    with collect_warnings() as warnings:
        return np.concatenate(list(stream_audio(content, rate=rate, **options))), " ".join(warnings)


@pytest.mark.parametrize("kind", CODECS)
def test_a_whole_recording_gives_no_warning(kind):
    assert decoded(audio_bytes(np.tile(call(900, seconds=3)[:, None], 2), kind))[1] == ""


@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "webm"])
def test_what_remains_of_a_cut_recording_is_used_and_the_rest_is_named(kind, share):
    content = audio_bytes(call(900, seconds=5), kind)
    samples, warning = decoded(content[: int(len(content) * share)])
    # Ogg and WebM lose the whole of their last page, of about a second.
    assert 5 * share - 1.1 < len(samples) / 16_000 < 5 * share + 0.2
    assert np.allclose(samples[:-500], decoded(content)[0][: len(samples) - 500], atol=1e-4)
    assert "cut short" in warning


@pytest.mark.parametrize(("kind", "share"), [("m4a", 0.9), ("flac", 0.02), ("ogg", 0.02)])
def test_a_recording_cut_before_any_sound_can_be_found_is_refused(kind, share):
    content = audio_bytes(call(900, seconds=5), kind)
    with pytest.raises(InputError, match="cut"):
        read_audio(content[: int(len(content) * share)], rate=16_000)


@pytest.mark.parametrize(
    ("kind", "rate", "channels"),
    [
        ("mp3", 48_000, 1),
        ("mp3", 32_000, 2),
        ("wav", 48_000, 1),
        ("wav", 8000, 2),
        ("ogg", 48_000, 1),
        ("flac", 48_000, 1),
    ],
)
def test_joined_recordings_are_both_used(kind, rate, channels):
    second = np.tile(np.sin(2 * np.pi * 1000 * np.arange(3 * rate) / rate)[:, None] / 2, channels)
    samples, _ = decoded(audio_bytes(tone(48_000, 2), kind) + audio_bytes(second, kind, rate))
    assert len(samples) / 16_000 == pytest.approx(5, abs=0.2)
    assert [np.abs(np.fft.rfft(part)).argmax() for part in (samples[:16_000], samples[-16_000:])] == [
        440,
        1000,
    ]


@pytest.mark.parametrize("kind", ["flac", "ogg"])
def test_a_hole_does_not_shift_later_times(kind):
    content = bytearray(audio_bytes(call(900, seconds=8), kind))
    whole, _ = decoded(bytes(content))
    content[len(content) // 2 : len(content) // 2 + 3000] = bytes(3000)
    samples, warning = decoded(bytes(content))
    assert "damaged" in warning
    assert np.abs(samples[-16_000:] - whole[-16_000:]).max() < 0.02
    assert len(samples) == len(whole)


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_a_tag_that_is_not_utf8_does_no_harm(kind):
    content = audio_bytes(tone(48_000), kind).replace(b"Lavf", b"\xe4\xf6\xfc\xdf")
    assert read_audio(content, rate=8000).duration_s == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("right", "warning"),
    [
        (-tone(16_000), "out of phase"),
        (-tone(16_000) + np.random.default_rng(0).normal(0, 0.05, 16_000), "out of phase"),
        (np.zeros(16_000), "channel 2 is silent"),
        (call(3000, seconds=1, rate=16_000), "channels differ"),
    ],
    ids=["inverted", "inverted in noise", "dead", "another voice"],
)
def test_the_sound_survives_channels_that_differ_and_a_warning_says_how(right, warning):
    samples, said = decoded(saved(np.column_stack([tone(16_000), right]), 16_000))
    assert samples @ tone(16_000) >= 0.49 * tone(16_000) @ tone(16_000)
    assert warning in said


@pytest.mark.parametrize(
    ("container", "rate"), [("WAV", 8000), ("WAV", 24_000), ("FLAC", 16_000), ("MP3", 8000)]
)
def test_a_recording_of_exactly_the_limit_is_accepted(container, rate):
    content = saved(np.zeros(120 * rate), rate, container, None)
    assert read_audio(content, rate=rate, limits=Limits(max_audio_seconds=120)).duration_s == pytest.approx(
        120, abs=0.3
    )


@pytest.mark.parametrize("tail", [b"TAG" + b"x" * 125, bytes(20_000)], ids=["tag", "padding"])
def test_what_follows_an_mp3_does_no_harm(tail):
    samples, warning = decoded(audio_bytes(tone(48_000), "mp3") + tail)
    assert (len(samples) / 16_000, warning) == (pytest.approx(1, abs=0.05), "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (saved(np.zeros(0), 8000), "empty"),
        (saved(np.array([0, np.nan] * 100), 8000, subtype="FLOAT"), "not finite"),
        (image_bytes(seabed("sand")), "is an image"),
        (b"just some words", "WAV, FLAC, MP3, Ogg, M4A or WebM"),
    ],
    ids=["nothing", "header only", "NaN", "image", "text"],
)
def test_unusable_input_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_audio(content, rate=8000)


def test_a_playlist_cannot_name_a_file_to_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(saved(tone(8000), 8000))
    with pytest.raises(UnsupportedFormatError):
        read_audio(b"ffconcat version 1.0\nfile private.wav\n", rate=8000)


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_a_recording_past_the_limit_is_refused(container):
    with pytest.raises(LimitError, match="limit of 2 s"):
        read_audio(saved(tone(8000, 3), 8000, container), rate=8000, limits=Limits(max_audio_seconds=2))


@given(st.integers(1, 400), st.integers(10, 60), st.integers(1, 60), st.integers(1, 100))
def test_windows_are_the_samples_that_they_claim_whatever_the_blocks(total, length, hop, block):
    samples = np.arange(total, dtype=np.float32)
    blocks = [samples[start : start + block] for start in range(0, total, block)]
    windows = list(Windowing(length_s=length, hop_s=hop).cut(blocks, 1))
    for start, window in windows:
        assert np.array_equal(window.samples, samples[start : start + min(length, total)])
    covered = np.unique(np.concatenate([window.samples for _, window in windows]))
    assert np.array_equal(covered, samples[: len(covered)])
    assert total - len(covered) <= length // 10


@pytest.mark.parametrize("rate", [8000, 44_100])
@pytest.mark.parametrize("kind", ["flac", "mp3", "variable mp3"])
def test_skipping_ahead_gives_the_samples_that_decoding_it_all_gives(kind, rate):
    # Its loudness changes, and with it the bit rate.
    sound = np.random.default_rng(0).normal(0, 0.1, 30 * rate) * np.linspace(0, 1, 30 * rate) ** 4
    content = saved(sound, rate, "MP3", None) if kind == "variable mp3" else audio_bytes(sound, kind, rate)
    with open_track(io.BytesIO(content), wanted_from_s=25) as track, collect_warnings() as warnings:
        rest = np.concatenate([block[:, 0] for block, _ in track.blocks])
    assert (23 < track.skipped_s < 25, warnings) == (True, [])
    wanted = rest[25 * rate - round(track.skipped_s * rate) :]
    np.testing.assert_allclose(wanted, read_audio(content, rate=rate).samples[25 * rate :], atol=1e-5)
