"""What a model says about itself. The card is stored as JSON in the model's file."""

from typing import Any

from typing_extensions import TypedDict


class Credit(TypedDict):
    credit: str
    licence: str


class Card(TypedDict, total=False):
    format_version: int
    version: str
    trained_with: str
    domain: str
    summary: str
    input: str
    recipe: str
    features: str
    learner: str
    tuner: str
    seed: int
    parameters: dict[str, Any]
    labels: list[str]
    scientific_names: dict[str, str]
    languages: list[str]
    started_from: dict[str, str]
    targets: list[str]
    inputs: list[str]
    data: dict[str, Any]
    held_out: dict[str, Any] | None
    detection: dict[str, Any]
    warnings: list[str]
    limits: list[str]
    licence: str
    credits: list[Credit]
    settings: dict[str, Any]
