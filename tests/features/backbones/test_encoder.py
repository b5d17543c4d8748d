import dataclasses
import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import save

from fieldsense.errors import UnavailableError
from fieldsense.features.backbones import encoder as encoder_module
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from tests.features.backbones import tiny_weights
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


def test_a_damaged_cached_graph_gives_the_remedy(tiny):
    encoder = Encoder(tiny[DINOV2], 1)
    encoder.fetch().write_bytes(b"cut")
    with pytest.raises(UnavailableError, match="Delete it"):
        encoder.session()


def test_a_hub_that_is_down_is_asked_once_and_gives_the_remedy(tmp_path):
    asked = []

    class Down(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Down) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        printed = run_python(
            "from fieldsense.features.backbones.checkpoints import *\n"
            "try: weights_file(WHISPER)\n"
            "except UnavailableError as error: print(error)",
            HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}",
            HF_HOME=str(tmp_path),
            HF_HUB_CACHE=str(tmp_path),
            HF_HUB_OFFLINE="0",
            FIELDSENSE_ENCODERS="",
            NO_PROXY="127.0.0.1",
        )
        server.shutdown()
    assert asked == [f"/openai/whisper-base/resolve/{WHISPER.revision}/model.safetensors"]
    assert "fieldsense fetch whisper" in printed
    assert "FIELDSENSE_ENCODERS" in printed
