import numpy as np
import pytest

from fieldsense.classification.speech import UtteranceCutter

RATE = 16_000


def talk(seconds):
    """A buzz in syllables."""
    time = np.arange(round(seconds * RATE)) / RATE
    return ((130 * time + 2 * np.sin(5 * time)) % 1 - 0.5) * (0.2 + np.sin(11 * time) ** 2)


def conversation(turns, seconds, gain=0.3):
    samples = np.random.default_rng(0).normal(0, 0.002, seconds * RATE)
    for start, end in turns:
        samples[round(start * RATE) : round(end * RATE)] += talk(end - start)
    return (gain * samples).astype(np.float32)


def spans(samples, block):
    cutter = UtteranceCutter(RATE)
    cut = [each for start in range(0, len(samples), block) for each in cutter.add(samples[start:][:block])]
    cut += cutter.finish()
    assert all(np.array_equal(audio.samples, samples[start:][: len(audio.samples)]) for start, audio in cut)
    return np.array([(start / RATE, start / RATE + audio.duration_s) for start, audio in cut])


@pytest.mark.parametrize(("gain", "block"), [(0.3, 1_000_000), (0.01, 701)])
def test_a_conversation_is_cut_at_its_pauses(gain, block):
    turns = [(1, 2.5), (3.5, 11), (13, 15)]
    assert spans(conversation(turns, 15, gain), block) == pytest.approx(np.array(turns), abs=0.35)


def test_speech_without_a_pause_is_cut_into_pieces_that_leave_nothing_out():
    found = spans(conversation([(1, 31)], 32), 16_000)
    assert np.diff(found).max() <= 10
    assert found[1:, 0] == pytest.approx(found[:-1, 1])
    assert (found[0, 0], found[-1, 1]) == pytest.approx((1, 31), abs=0.35)


def test_silence_holds_no_utterance():
    assert not len(spans(np.zeros(3 * RATE, np.float32), RATE))
