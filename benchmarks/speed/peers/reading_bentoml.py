"""A scikit-learn model behind BentoML, without its metrics, its log or a hop to a thread."""

import os
from pathlib import Path

import bentoml
import joblib


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Readings:
    def __init__(self) -> None:
        paths = Path(os.environ["MODELS"]).glob("*/model.joblib")
        self.models = {path.parent.name: joblib.load(path) for path in paths}

    @bentoml.api
    async def predict(self, name: str, row: list[float]) -> list[float]:
        return self.models[name].predict([row])[0].tolist()
