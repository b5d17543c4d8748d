"""One JSON reading over HTTP, against three ways to serve the same weights from scikit-learn."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.pipeline import make_pipeline

import fieldsense
from benchmarks.speed import environments, inputs
from benchmarks.speed.paper_models import kernel_ridge_like, linear_like, scaler_like
from benchmarks.speed.servers import (
    HOST,
    Server,
    as_json,
    fastapi_server,
    fieldsense_server,
    free_port,
    started,
)
from benchmarks.speed.timing import OURS, Race, in_turn

_ROW = list(inputs.SENSORS.values())
_TENSOR = {"inputs": [{"name": "reading", "shape": [1, len(_ROW)], "datatype": "FP64", "data": _ROW}]}


def run(rounds: int) -> Iterator[Race]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        levels, paper = fieldsense.load("wastewater").predictor.levels, _paper_forecaster(folder)
        _save_twin(folder / "wastewater", levels.sensors, linear_like(levels.weights, levels.bias))
        _save_twin(folder / "paper", paper.sensors, kernel_ridge_like(paper.scorer))
        # The peers are spared this last step.
        finishes = {"wastewater": np.exp, "paper": lambda values: values + paper.scorer.bias}
        ours = stack.enter_context(fieldsense_server("--models", folder, "--with-shipped"))
        fastapi = stack.enter_context(fastapi_server("reading_fastapi", MODELS=folder))
        mlserver, bentoml = stack.enter_context(_mlserver(folder)), stack.enter_context(_bentoml(folder))

        for name, what in (("wastewater", "`best`"), ("paper", "`paper`")):
            row = [inputs.SENSORS[sensor] for sensor in (paper if name == "paper" else levels).sensors.names]
            assert row == _ROW, "the model takes other sensors than the peers send"
            sides = {
                OURS: (ours, as_json(f"/v1/models/{name}/predict", inputs.SENSORS)),
                "FastAPI `async def`": (fastapi, as_json(f"/loop/{name}", inputs.SENSORS)),
                "FastAPI `def`": (fastapi, as_json(f"/thread/{name}", inputs.SENSORS)),
                "MLServer": (mlserver, as_json(f"/v2/models/{name}/infer", _TENSOR)),
                "BentoML": (bentoml, as_json("/predict", {"name": name, "row": _ROW})),
            }
            own, *others = (json.loads(server.first_answer(call)) for server, call in sides.values())
            for reply in others:
                values = reply["outputs"][0]["data"] if isinstance(reply, dict) else reply
                expected = [forecast["value"] for forecast in own["forecasts"]]
                np.testing.assert_allclose(finishes[name](np.array(values)), expected, rtol=1e-3)
            measures = {side: server.cpu_per_request([call]) for side, (server, call) in sides.items()}
            yield Race(f"a JSON reading, {what}; server CPU", in_turn(measures, rounds), 4)


def _paper_forecaster(folder: Path) -> Any:
    (table := folder / "plant.csv").write_bytes(inputs.plant_csv(400))
    out = folder / "paper.safetensors"
    return fieldsense.train("wastewater", table, recipe="paper", tuner="none", out=out).predictor


def _save_twin(home: Path, sensors: Any, estimator: Any) -> None:
    home.mkdir()
    joblib.dump(make_pipeline(scaler_like(sensors.mean, sensors.deviation), estimator), home / "model.joblib")
    settings = {"name": home.name, "implementation": "mlserver_sklearn.SKLearnModel"}
    (home / "model-settings.json").write_text(json.dumps(settings))


def _mlserver(folder: Path) -> AbstractContextManager[Server]:
    """In one process, without its metrics, its log or compression."""
    port = free_port()
    settings = {"host": HOST, "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    trimmed = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings | trimmed))
    command = [environments.program("mlserver", "mlserver"), "start", folder]
    return started(command, port, environments.variables())


def _bentoml(folder: Path) -> AbstractContextManager[Server]:
    port, service = free_port(), "benchmarks.speed.peers.reading_bentoml:Readings"
    command = [environments.program("bentoml", "bentoml"), "serve", service, "--host", HOST, "--port", port]
    return started(command, port, environments.variables(MODELS=folder, BENTOML_HOME=folder / "bentoml"))
