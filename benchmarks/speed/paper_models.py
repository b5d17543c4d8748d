"""A model of each `paper` recipe, trained on made-up files, and its twin of equal size in scikit-learn."""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fieldsense
from benchmarks.speed import inputs
from benchmarks.speed.environments import FOLDER
from benchmarks.speed.peers import features
from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.synergetic import adjoints
from tests.synthetic import write_set

MODELS = FOLDER / "models"


class TrainingSet(NamedTuple):
    make: Callable[[int, int], bytes]
    suffix: str
    classes: int
    files_each: int


_SETS = {
    "birdsong": TrainingSet(partial(inputs.bird, seconds=1), "wav", 44, 4),
    "targets": TrainingSet(partial(inputs.engine, seconds=5, rate=8000), "wav", 6, 60),
    "emotion": TrainingSet(partial(inputs.speech, seconds=3.5), "wav", 7, 40),
    "sediment": TrainingSet(partial(inputs.seabed, side=64), "png", 3, 30),
    "mangrove": TrainingSet(partial(inputs.photo, width=320), "jpg", 8, 5),
}


def paper_model(domain: str) -> fieldsense.Model:
    """Both are left in MODELS. Tuning would not change their size."""
    ours, twin = MODELS / f"{domain}.safetensors", MODELS / f"{domain}.joblib"
    if not twin.exists():
        make, suffix, classes, files_each = _SETS[domain]
        labels = [f"{kind:02}" for kind in range(classes)]
        with tempfile.TemporaryDirectory() as folder:
            data = write_set(
                Path(folder), labels, lambda label, seed: make(int(label), seed), suffix, files_each
            )
            model = fieldsense.train(domain, data, recipe="paper", tuner="none", jobs=1, out=ours)
            joblib.dump((_twin(model, data), labels), twin)
    return fieldsense.load(ours)


def scaler_like(mean: Floats, deviation: Floats) -> StandardScaler:
    return StandardScaler().fit(np.array([mean - deviation, mean + deviation]))


def linear_like(weights: Floats, bias: Floats | float) -> LinearRegression:
    return _fitted(LinearRegression(), len(weights), coef_=weights.T.copy(), intercept_=bias)


def kernel_ridge_like(scorer: Any) -> KernelRidge:
    """All but the bias, which it lacks."""
    ridge = KernelRidge(kernel="rbf", gamma=scorer.kernel.gamma)
    return _fitted(ridge, scorer.support.shape[1], X_fit_=scorer.support, dual_coef_=scorer.weights)


def _twin(model: fieldsense.Model, data: Path) -> Any:
    """It has our weights where scikit-learn has a place for them. Otherwise it learns from the same files."""
    classifier: Any = model.predictor
    scorer, projection = classifier.scorer, classifier.projection
    if model.name == "mangrove":
        return linear_like(adjoints(scorer.prototypes).T, 0.0)
    if model.name in ("birdsong", "sediment"):
        last = kernel_ridge_like(scorer) if model.name == "birdsong" else _one_network(scorer)
        return make_pipeline(scaler_like(projection.centre, 1 / projection.scale), last)
    rows, labels = _their_rows(model.name, data)
    C, gamma = model.card["parameters"]["C"], scorer.kernel.gamma
    if model.name == "targets":
        return make_pipeline(StandardScaler(), SVC(C=C, gamma=gamma)).fit(rows, labels)
    ridge = KernelRidge(alpha=1 / C, kernel="rbf", gamma=gamma)
    return make_pipeline(StandardScaler(), ridge).fit(rows, np.eye(labels.max() + 1)[labels])


def _one_network(boosted: Any) -> MLPRegressor:
    """The members side by side, which is quicker than asking each."""
    members, says = boosted.members, boosted.say.tolist()
    hidden = np.hstack([member.hidden_weights for member in members])
    output = np.vstack([say * member.weights for say, member in zip(says, members, strict=True)])
    biases = [
        np.hstack([member.hidden_bias for member in members]),
        sum(say * member.bias for say, member in zip(says, members, strict=True)),
    ]
    network = MLPRegressor(activation="logistic")
    return _fitted(
        network,
        len(hidden),
        coefs_=[hidden, output],
        intercepts_=biases,
        n_layers_=3,
        out_activation_="identity",
    )


def _their_rows(domain: str, data: Path) -> tuple[Floats, Integers]:
    paths = sorted(data.glob("*/*"))
    rows = [getattr(features, domain)(io.BytesIO(path.read_bytes())) for path in paths]
    return np.vstack(rows), np.array([int(path.parent.name) for path in paths])


def _fitted(estimator: Any, features: int, **learnt: object) -> Any:
    vars(estimator).update(learnt, n_features_in_=features)
    return estimator
