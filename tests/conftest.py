import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("FIELDSENSE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is no part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are absent: set FIELDSENSE_TEST_DATA to their folder")
    return REAL_DATA
