"""The reply of every classifier."""

from collections.abc import Sequence
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Booleans, Floats
from fieldsense.media.formats import InputKind


class Heard(TypedDict):
    label: str
    scientific_name: NotRequired[str]
    confidence: float


class Classification(TypedDict):
    label: str | None
    confidence: float
    scores: dict[str, float]
    candidates: list[str]
    reason: str | None
    warnings: list[str]
    heard: NotRequired[list[Heard]]


def classification(
    labels: Sequence[str], probabilities: Floats, candidates: Booleans, reason: str | None = None
) -> Classification:
    """Likeliest labels first. With a `reason` the answer is unknown, and the scores stay as a hint."""
    order = np.argsort(-probabilities, kind="stable")
    ranked = [labels[index] for index in order]
    shares = probabilities[order].tolist()
    return {
        "label": None if reason else ranked[0],
        "confidence": 0.0 if reason else shares[0],
        "scores": dict(zip(ranked, shares, strict=True)),
        "candidates": [] if reason else [labels[index] for index in order[candidates[order]]],
        "reason": reason,
        "warnings": [],
    }


def featureless(labels: Sequence[str], kind: InputKind) -> Classification:
    reason = "the recording is silent: it holds only silence" if kind == "audio" else "the image is blank"
    return classification(labels, np.full(len(labels), 1 / len(labels)), np.zeros(len(labels), bool), reason)
