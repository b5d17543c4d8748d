"""The model list and the cards."""

from fastapi import APIRouter, Request, Response

from fieldsense.service.replies import json_reply
from fieldsense.service.schemas import ERRORS, ModelCard, ModelList
from fieldsense.service.state import service_of

router = APIRouter(tags=["models"], responses=ERRORS)

_DETAIL = ("credits", "settings", "data", "parameters", "warnings")


@router.get("/v1/models", response_model=ModelList)
async def list_models(request: Request) -> Response:
    """Every model being served, with the short form of its card."""
    cards = [
        {"name": name, **{key: value for key, value in model.card.items() if key not in _DETAIL}}
        for name, model in service_of(request).registry.models.items()
    ]
    return json_reply({"models": cards})


@router.get("/v1/models/{name}", response_model=ModelCard)
async def show_model(name: str, request: Request) -> Response:
    """A model's card: its labels, held-out figures, limits, credits and settings."""
    return json_reply({"name": name, **service_of(request).registry.get(name).card})
