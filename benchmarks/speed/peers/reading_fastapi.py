"""A scikit-learn model behind plain FastAPI, on a thread as its docs advise, and on the event loop."""

import os
from pathlib import Path

import joblib
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
models = {path.parent.name: joblib.load(path) for path in Path(os.environ["MODELS"]).glob("*/model.joblib")}


class Reading(BaseModel):
    do: float
    ph: float
    influent_cod: float
    influent_tp: float
    influent_nh3: float


@app.post("/thread/{name}")
def on_a_thread(name: str, reading: Reading) -> list[float]:
    row = [reading.do, reading.ph, reading.influent_cod, reading.influent_tp, reading.influent_nh3]
    return models[name].predict([row])[0].tolist()


@app.post("/loop/{name}")
async def on_the_loop(name: str, reading: Reading) -> list[float]:
    return on_a_thread(name, reading)
