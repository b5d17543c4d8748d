import pytest

from tests.forecasting.plants import plant_rows, saved, train


@pytest.fixture(scope="session")
def across_plants(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plants")
    levels = {"north": 0.5, "east": 1.0, "west": 2.0}
    return train(
        [
            saved(folder / f"{name}.csv", plant_rows(100, seed, level))
            for seed, (name, level) in enumerate(levels.items())
        ]
    )


@pytest.fixture(scope="session")
def forecaster(across_plants):
    return across_plants.predictor
