import base64
import json

import numpy as np
import pytest

from tests.service.calling import CALLS, CLIP, CLIP_LABEL, READING, WASTEWATER, history
from tests.synthetic import audio_bytes, call

triton = pytest.importorskip("tritonclient.http")
InferenceServerException = pytest.importorskip("tritonclient.utils").InferenceServerException

CLIPS = [CLIP, audio_bytes(np.zeros(48_000)), audio_bytes(call(900, seconds=12))]
INFER = "/v2/models/calls/infer"


@pytest.fixture
def protocol(live):
    with triton.InferenceServerClient(live().removeprefix("http://")) as client:
        yield client


def inputs(files, binary=True):
    tensor = triton.InferInput("file", [len(files)], "BYTES")
    return [tensor.set_data_from_numpy(np.array(files, object), binary_data=binary)]


def test_the_client_reads_health_and_metadata(protocol, client):
    card = client.get("/v1/models/calls").json()
    assert protocol.is_server_live()
    assert protocol.is_server_ready()
    assert protocol.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert protocol.is_model_ready("calls", card["version"])
    assert not protocol.is_model_ready("calls", "1")
    assert not protocol.is_model_ready("whales")
    described = protocol.get_model_metadata("calls", card["version"])
    assert described["inputs"] == [{"name": "file", "datatype": "BYTES", "shape": [-1]}]
    assert {"name": "scores", "datatype": "FP32", "shape": [-1, 4]} in described["outputs"]
    assert json.loads(described["parameters"]["labels"]) == card["labels"]


@pytest.mark.parametrize(
    ("binary", "compression"), [(True, None), (True, "gzip"), (False, None), (False, "deflate")]
)
def test_the_client_gets_the_answers_of_v1(protocol, client, binary, compression):
    expected = [client.post(CALLS, content=clip).json() for clip in CLIPS]
    labels = client.get("/v1/models/calls").json()["labels"]
    wanted = [triton.InferRequestedOutput(name, binary) for name in ("scores", "label", "confidence")]
    result = protocol.infer(
        "calls",
        inputs(CLIPS if binary else list(map(base64.encodebytes, CLIPS)), binary),
        outputs=wanted,
        request_id="7",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert result.get_response()["id"] == "7"
    found = [label.decode() if binary else label for label in result.as_numpy("label")]
    assert found == [CLIP_LABEL, "", expected[2]["label"] or ""]
    assert result.as_numpy("confidence") == pytest.approx([each["confidence"] for each in expected])
    scores = [[each["scores"][label] for label in labels] for each in expected]
    assert result.as_numpy("scores") == pytest.approx(np.array(scores), abs=1e-6)
    assert result.as_numpy("reason") is None


def test_a_forecast_takes_options_as_parameters(protocol, client):
    result = protocol.infer("wastewater", inputs([history(40)]), parameters={"steps": 3}, priority=1)
    expected = client.post(WASTEWATER, content=history(40), params={"steps": 3}).json()
    assert list(result.as_numpy("value")) == [each["value"] for each in expected["forecasts"]]
    assert json.loads(result.as_numpy("reply")[0]) == expected
    plain = protocol.infer("wastewater", inputs([json.dumps(READING)], binary=False))
    assert list(plain.as_numpy("target")) == [b"effluent_tp", b"effluent_nh3"]


def test_the_client_raises_with_the_cause(protocol):
    with pytest.raises(InferenceServerException, match=r"\[400\] element 1 of file: the file is empty"):
        protocol.infer("calls", inputs([CLIP, b""]))
    with pytest.raises(InferenceServerException, match=r"\[404\] there is no model 'whales'"):
        protocol.infer("whales", inputs([CLIP]))


def request(outputs=None, **changes):
    tensor = {"name": "file", "shape": [1], "datatype": "BYTES", "data": [base64.b64encode(CLIP).decode()]}
    return {"inputs": [tensor | changes], "outputs": outputs, "parameters": None, "id": None}


def test_nested_data_and_nulls_are_accepted(client):
    response = client.post(
        INFER, json=request(shape=[1, 1], data=[request()["inputs"][0]["data"]], parameters=None)
    )
    assert response.json()["outputs"][0] == {
        "name": "label",
        "datatype": "BYTES",
        "shape": [1],
        "data": [CLIP_LABEL],
    }
    assert response.json()["id"] == response.headers["x-request-id"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"name": "audio"}, "named file"),
        ({"datatype": "FP32"}, "BYTES"),
        ({"shape": [2]}, "promises 2"),
        ({"shape": [-1]}, "shape"),
        ({"data": ["/data/clip.wav"]}, "base64"),
        ({"data": ["QUJ"]}, "base64"),
        ({"data": [7]}, "base64"),
        ({"parameters": {"binary_data_size": 9}}, "binary_data_size"),
        ({"outputs": [{"name": "logits"}]}, "no output 'logits'"),
    ],
)
def test_an_invalid_request_is_a_400_in_the_protocol_s_shape(client, changes, words):
    response = client.post(INFER, json=request(**changes))
    assert response.status_code == 400
    assert words in response.json()["error"]


@pytest.mark.parametrize("tail", [b"\xff\xff\xff\xffabc", b"\1\0\0\0abc", b"\3\0"])
def test_binary_lengths_must_add_up(client, tail):
    head = json.dumps(request(data=None, parameters={"binary_data_size": len(tail)})).encode()
    for length, words in ((len(head), "does not match"), (10**6, "Header-Content-Length"), ("-1", "Header")):
        response = client.post(
            INFER, content=head + tail, headers={"Inference-Header-Content-Length": str(length)}
        )
        assert words in response.json()["error"]
