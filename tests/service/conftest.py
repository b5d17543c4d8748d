import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from fastapi.testclient import TestClient

from fieldsense.model.loading import shipped_folder
from fieldsense.service.app import create_app
from fieldsense.service.connections import BoundedProtocol
from fieldsense.service.settings import Settings
from tests.serving import eventually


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


@pytest.fixture
def client_with(folder):
    """Makes a client of a service with the given settings."""
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(TestClient(create_app(Settings(models=folder, **given))))


@pytest.fixture
def live(folder):
    """Starts a service with the given settings on a socket, and gives its URL. Patches reach into it."""
    with ExitStack() as stack:

        def start(keep_alive_s=75, **given):
            app = create_app(Settings(models=folder, **given))
            options = {"http": BoundedProtocol, "log_config": None, "timeout_keep_alive": keep_alive_s}
            server = uvicorn.Server(uvicorn.Config(app, ws="none", timeout_graceful_shutdown=5, **options))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            eventually(lambda: server.started)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start
