"""The model list and the cards."""

import asyncio
from typing import cast

from fastapi import APIRouter, Request
from typing_extensions import TypedDict

from fieldsense.domains import DOMAIN_NAMES, domain_named
from fieldsense.model.card import Card
from fieldsense.model.model import Model
from fieldsense.service.replies import without_folders
from fieldsense.service.routes.schemas import ERRORS
from fieldsense.service.state import service_of

router = APIRouter(tags=["models"], responses=ERRORS)

_DETAIL = ("credits", "settings", "data", "parameters", "warnings")


class Presentation(TypedDict):
    """What a domain declares for the web page."""

    title: str
    icon: str
    invitation: str
    maps_rasters: bool
    teachable: bool
    label_noun: str
    wider_model: str | None


class ModelCard(Card):
    name: str
    page: Presentation | None


class ModelList(TypedDict):
    models: list[ModelCard]


@router.get("/v1/models")
async def list_models(request: Request) -> ModelList:
    """Every model being served, with the short form of its card."""
    models = service_of(request).registry.models
    return {"models": await asyncio.to_thread(lambda: [_card(*each, _DETAIL) for each in models.items()])}


@router.get("/v1/models/{name}")
async def show_model(name: str, request: Request) -> ModelCard:
    """A model's card: its labels, held-out figures, limits, credits and settings."""
    return await asyncio.to_thread(_card, name, service_of(request).registry.get(name))


def presentation(name: str) -> Presentation | None:
    """None for a domain that this release lacks. It imports the declaration, so call it on a thread."""
    if name not in DOMAIN_NAMES:
        return None
    domain = domain_named(name)
    return {
        "title": domain.title,
        "icon": domain.icon,
        "invitation": domain.invitation,
        "maps_rasters": domain.maps_rasters,
        "teachable": domain.job != "forecasting",
        "label_noun": domain.label_noun,
        "wider_model": domain.wider_model,
    }


def _card(name: str, model: Model, left_out: tuple[str, ...] = ()) -> ModelCard:
    card = {key: value for key, value in model.card.items() if key not in left_out}
    # A model from an earlier release may name its training files by their whole paths.
    card |= {key: without_folders(card[key]) for key in ("data", "warnings") if key in card}
    return cast(ModelCard, {"name": name, **card, "page": presentation(model.card.get("domain", ""))})
