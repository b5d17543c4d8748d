import os
from pathlib import Path

import pytest
from hypothesis import settings

import fieldsense
from tests.synthetic import PITCHES_HZ, audio_bytes, call, image_bytes, seabed, write_set

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("FIELDSENSE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is no part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are absent: set FIELDSENSE_TEST_DATA to their folder")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Tests leave the user's feature cache and projects alone. Downloaded encoders are still shared."""
    os.environ["FIELDSENSE_FEATURE_CACHE"] = str(tmp_path_factory.mktemp("features"))
    os.environ["FIELDSENSE_WORKSPACE"] = str(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="session")
def calls(tmp_path_factory):
    """A folder of WAVs for each label of `PITCHES_HZ`."""
    return write_set(
        tmp_path_factory.mktemp("calls"),
        PITCHES_HZ,
        lambda label, seed: audio_bytes(call(PITCHES_HZ[label], seed)),
        "wav",
    )


@pytest.fixture(scope="session")
def tiles(tmp_path_factory):
    return write_set(
        tmp_path_factory.mktemp("tiles"),
        ("sand", "ripples", "rock"),
        lambda label, seed: image_bytes(seabed(label, seed)),
        "png",
        10,
    )


@pytest.fixture(scope="session")
def small_models(tmp_path_factory, calls, tiles):
    """A folder with `calls` and `tiles`, trained on the sets of those names. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("models")
    fieldsense.train(
        "birdsong",
        calls,
        recipe="paper",
        features="mfcc-statistics",
        tuner="grid",
        out=folder / "calls.safetensors",
    )
    fieldsense.train("sediment", tiles, out=folder / "tiles.safetensors")
    return folder
