"""Files to labels behind plain FastAPI, on a thread as its docs advise, and on the event loop."""

import os
from pathlib import Path

import joblib
from fastapi import FastAPI, UploadFile

from benchmarks.speed.peers import features

app = FastAPI()
models = {path.stem: joblib.load(path) for path in Path(os.environ["MODELS"]).glob("*.joblib")}


@app.post("/thread/{name}")
def on_a_thread(name: str, file: UploadFile) -> dict[str, str]:
    model, labels = models[name]
    rows = getattr(features, name)(file.file)
    scores = getattr(model, "decision_function", None) or model.predict
    return {"label": labels[scores(rows).mean(axis=0).argmax()]}


@app.post("/loop/{name}")
async def on_the_loop(name: str, file: UploadFile) -> dict[str, str]:
    return on_a_thread(name, file)
