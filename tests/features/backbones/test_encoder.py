import dataclasses
import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from huggingface_hub import constants as hub_constants
from numpy.testing import assert_allclose
from safetensors.numpy import save

from fieldsense.errors import UnavailableError
from fieldsense.features.backbones import cache
from fieldsense.features.backbones import checkpoints as checkpoints_module
from fieldsense.features.backbones import encoder as encoder_module
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from tests.features.backbones import tiny_weights
from tests.features.backbones.mock_servers import file_server
from tests.features.backbones.tiny_weights import LAYERS

TENSORS = {WHISPER: tiny_weights.whisper_tensors(), DINOV2: tiny_weights.dinov2_tensors()}
REFERENCES = {WHISPER: tiny_weights.whisper_reference, DINOV2: tiny_weights.dinov2_reference}
INPUTS = [(WHISPER, (80, 37)), (WHISPER, (80, 100)), (DINOV2, (3, 42, 98)), (DINOV2, (3, 70, 70))]


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Stand-ins for the checkpoints, in a folder that the user has named."""
    monkeypatch.setenv("FIELDSENSE_ENCODERS", str(tmp_path))
    monkeypatch.setenv("FIELDSENSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoder_module, "_sessions", {})
    checkpoints = {}
    for checkpoint, tensors in TENSORS.items():
        path, content = tmp_path / checkpoint.relative_path, save(tensors)
        path.parent.mkdir()
        path.write_bytes(content)
        checkpoints[checkpoint] = dataclasses.replace(checkpoint, sha256=hashlib.sha256(content).hexdigest())
    return checkpoints


def run_python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize(("checkpoint", "shape"), INPUTS)
def test_graphs_equal_the_numpy_networks(tiny, checkpoint, shape):
    inputs = np.random.default_rng(0).standard_normal(shape, np.float32)
    exact = Encoder(tiny[checkpoint], LAYERS, quantised=False).run(inputs)
    rounded = Encoder(tiny[checkpoint], LAYERS).run(inputs)
    expected = REFERENCES[checkpoint](TENSORS[checkpoint], inputs)
    for full, quantised, wanted in zip(exact, rounded, expected, strict=True):
        assert_allclose(full, wanted, atol=2e-4)
        assert 1e-4 < np.linalg.norm(quantised - wanted) / np.linalg.norm(wanted) < 0.06


def test_a_cut_graph_holds_only_what_its_outputs_need_and_cannot_saturate(tiny):
    constants = onnx.load(Encoder(tiny[WHISPER], 2).fetch()).graph.initializer
    matrices = [onnx.numpy_helper.to_array(each) for each in constants if each.data_type == each.INT8]
    # Six a layer, less the last layer's way back from its neurons.
    assert len(matrices) == 11
    assert all(2 * 255 * np.abs(matrix.astype(int)).max() < 2**15 for matrix in matrices)


def test_a_later_start_needs_no_weights_no_onnx_and_no_writing(tiny, tmp_path):
    folder = Encoder(tiny[WHISPER], 1).fetch().parent
    (tmp_path / WHISPER.relative_path).unlink()
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}
    printed = run_python(
        "import sys, numpy\n"
        "from fieldsense.features.backbones.encoder import Checkpoint, Encoder\n"
        f"encoder = Encoder({tiny[WHISPER]!r}, 1)\n"
        "print(encoder.run(numpy.zeros((80, 20), 'f'))[0].shape,"
        " encoder.session().get_session_options().intra_op_num_threads,"
        " {'onnx', 'huggingface_hub', 'filelock'} & set(sys.modules))",
        OMP_NUM_THREADS="3,1",
    )
    assert printed.strip() == f"(10, {tiny_weights.HIDDEN}) 3 set()"
    assert before == {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}


def test_callers_at_the_same_moment_convert_once(tiny, monkeypatch):
    calls, weights_file = [], encoder_module.weights_file
    monkeypatch.setattr(encoder_module, "weights_file", lambda each: calls.append(each) or weights_file(each))
    with ThreadPoolExecutor(4) as pool:
        sizes = set(pool.map(lambda _: Encoder(tiny[DINOV2], 2).fetch().stat().st_size, range(4)))
    assert len(calls) == len(sizes) == 1


def test_other_weights_are_refused(tiny):
    with pytest.raises(UnavailableError, match="is not the whisper encoder"):
        Encoder(WHISPER, 1).session()


def test_a_folder_without_the_weights_says_what_to_save_there(tiny, tmp_path):
    (tmp_path / DINOV2.relative_path).unlink()
    with pytest.raises(UnavailableError, match=f"facebook/dinov2-small/resolve/{DINOV2.revision}"):
        Encoder(tiny[DINOV2], 1).session()


def test_a_cache_that_cannot_be_written_names_the_setting(tiny, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    with pytest.raises(UnavailableError, match="FIELDSENSE_CACHE"):
        Encoder(tiny[DINOV2], 1).session()


@pytest.mark.parametrize(
    "damage", [lambda old: old[:100], lambda old: old[:-9000] + bytes(4096) + old[-4904:]]
)
def test_a_damaged_cached_graph_is_rebuilt(tiny, damage):
    encoder = Encoder(tiny[DINOV2], 1)
    sound = encoder.fetch().read_bytes()
    encoder.path.write_bytes(damage(sound))
    encoder.session()
    assert encoder.path.read_bytes() == sound


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A mock of the hub that serves the stand-in for DINOv2."""
    with file_server((tmp_path / DINOV2.relative_path).read_bytes()) as server:
        server.headers = {"X-Repo-Commit": DINOV2.revision, "ETag": f'"{tiny[DINOV2].sha256}"'}
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(hub_constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub_constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(hub_constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub_constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(cache, "RETRY_WAITS_S", (0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FIELDSENSE_ENCODERS")
        yield server


def test_a_busy_hub_is_asked_again_and_progress_is_recorded(tiny, hub, monkeypatch):
    received = []
    monkeypatch.setattr(checkpoints_module, "report", lambda _name, _state, count=0: received.append(count))
    hub.statuses = [429]
    assert Encoder(tiny[DINOV2], 1).fetch().is_file()
    assert max(received) == len(hub.body)
    assert all("fieldsense/" in agent for agent in hub.agents)


def test_damaged_weights_in_the_cache_of_the_hub_are_downloaded_again(tiny, hub):
    checkpoints_module.weights_file(tiny[DINOV2]).write_bytes(b"damaged")
    assert checkpoints_module.weights_file(tiny[DINOV2]).read_bytes() == hub.body


def test_a_hub_that_stays_down_gives_the_remedy(tiny, hub):
    hub.statuses = [503] * 9
    with pytest.raises(UnavailableError, match=r"answered 503.*fieldsense fetch dinov2.*FIELDSENSE_ENCODERS"):
        Encoder(tiny[DINOV2], 1).fetch()
    assert len(hub.agents) == 3
    assert cache.activity("dinov2")["state"] == "failed"
