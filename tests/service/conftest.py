import shutil

import pytest
from fastapi.testclient import TestClient

from fieldsense.model.loading import shipped_folder
from fieldsense.service.app import create_app
from fieldsense.service.settings import Settings


@pytest.fixture
def folder(small_models, tmp_path):
    """`calls`, `tiles` and the shipped `wastewater`, in a folder that a test may change."""
    models = shutil.copytree(small_models, tmp_path / "models")
    shutil.copy(shipped_folder() / "wastewater.safetensors", models)
    return models


@pytest.fixture
def client(folder):
    with TestClient(create_app(Settings(models=folder))) as client:
        yield client
