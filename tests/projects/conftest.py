import shutil
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from fieldsense.model.loading import shipped_folder
from fieldsense.service.app import create_app
from fieldsense.service.settings import Settings


@pytest.fixture(scope="session")
def one_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-model")
    shutil.copy(shipped_folder() / "sediment.safetensors", folder / "harbour.safetensors")
    return folder


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def client_with(one_model, workspace):
    """Makes a client of a service with the given settings. All share one workspace, as workers do."""
    with ExitStack() as stack:

        def start(**given):
            app = create_app(Settings(**{"models": one_model, "workspace": workspace, **given}))
            return stack.enter_context(TestClient(app))

        yield start


@pytest.fixture
def client(client_with):
    return client_with()
