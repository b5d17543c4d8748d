import pytest

import fieldsense
from fieldsense.cli.main import main
from tests.recordings import BUZZARD, GULL, RATE, THRUSH, WREN, write
from tests.synthetic import PITCHES_HZ, audio_bytes, call, write_set


@pytest.fixture(scope="session")
def listener(tmp_path_factory):
    """The file of a model that listens to 10 s at a time, trained at the rate of these tests' recordings."""
    folder = tmp_path_factory.mktemp("listener")

    def clip(label, seed):
        return audio_bytes(call(PITCHES_HZ[label], seed, 2, RATE), rate=RATE)

    clips = write_set(folder / "clips", PITCHES_HZ, clip, "wav")
    path = folder / "models" / "calls.safetensors"
    fieldsense.train("birdsong", clips, recipe="paper", features="mfcc-statistics", tuner="grid", out=path)
    return path


@pytest.fixture
def card(tmp_path):
    """Three recordings, in which the model finds these calls and no others."""
    write(tmp_path / "card/20260302_053000.WAV", 20, [(10, 20, WREN)])
    write(tmp_path / "card/north/a.wav", 30, [(0, 10, BUZZARD), (20, 30, THRUSH)], seed=1)
    write(tmp_path / "card/south/a.wav", 10, [(0, 10, GULL)], seed=2)
    return tmp_path / "card"


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
