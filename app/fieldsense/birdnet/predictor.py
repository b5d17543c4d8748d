"""The model `birdnet`: BirdNET V2.4 with all of its labels, answering as the other classifiers do."""

import difflib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.birdnet.extractors import BIRDNET_WINDOWS, LOGIT_LIMIT, BirdnetLogits
from fieldsense.birdnet.files import LICENCE_NOTICE, birdnet_folder, read_birdnet
from fieldsense.birdnet.network import network
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.classification.calibration import Calibration
from fieldsense.classification.reply import Classification, Heard, classification, featureless
from fieldsense.errors import UnsupportedFormatError, UsageError
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.model import file
from fieldsense.model.card import Card
from fieldsense.model.frontend import Frontend
from fieldsense.model.model import Model
from fieldsense.model.predictor import Predictor, Request

NAME = "birdnet"
THRESHOLD = 0.25
"""The least confidence that BirdNET-Analyzer reports by default."""

# Each label's share of the odds. docs/birdnet.md measures how well that is calibrated.
_SHARES = Calibration(temperature=1.0, candidate_floor=0.1)
_CITATION = (
    "Kahl, Wood, Eibl and Klinck (2021), BirdNET: A deep learning solution for avian diversity monitoring, "
    "Ecological Informatics 61, 101236"
)


class Birdnet(Predictor, kind="birdnet"):
    options: ClassVar = BirdnetOptions

    @property
    def input_kind(self) -> InputKind:
        return "audio"

    @cached_property
    def frontend(self) -> Frontend:
        """Gives one row of logits for each window."""
        return Frontend(extractor=BirdnetLogits(), windowing=BIRDNET_WINDOWS)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return _common_names(network().labels)

    @cached_property
    def scientific_names(self) -> tuple[str, ...]:
        return tuple(line.partition("_")[0] for line in network().labels)

    def prepare(self) -> None:
        network()

    def predict(self, request: Request, options: BirdnetOptions, limits: Limits) -> Classification:
        """Each label counts by its best window. `heard` lists those that reach BirdNET's threshold."""
        if isinstance(request, Mapping):
            raise UnsupportedFormatError("this model takes an audio file, not readings")
        allowed = self.allowed(options.species)
        best: Floats | None = None
        for rows in self.frontend.extract_file(request, limits):
            best = rows[0] if best is None else np.maximum(best, rows[0])
        if best is None:
            return {**featureless(self.labels, "audio"), "heard": []}
        heard = self._heard(confidences(best) * allowed)
        which = "that BirdNET knows" if allowed.all() else "on the species list"
        reason = None if heard else f"nothing {which} reaches the confidence threshold of {THRESHOLD}"
        shares = _SHARES.probabilities(np.where(allowed, best, -np.inf))
        return {**classification(self.labels, shares, _SHARES.candidates(shares), reason), "heard": heard}

    def allowed(self, species: Sequence[str]) -> Booleans:
        """Which labels these names permit; none permits all. An entry may join names by commas."""
        names = [
            name.strip() for name in (species if isinstance(species, str) else ",".join(species)).split(",")
        ]
        indices = [self._index(name) for name in names if name]
        return np.isin(np.arange(len(self.labels)), indices) if indices else np.ones(len(self.labels), bool)

    def _heard(self, confidence: Floats) -> list[Heard]:
        found = np.flatnonzero(confidence >= THRESHOLD)
        return [
            {
                "label": self.labels[index],
                "scientific_name": self.scientific_names[index],
                "confidence": float(confidence[index]),
            }
            for index in found[np.argsort(-confidence[found], kind="stable")]
        ]

    def _index(self, name: str) -> int:
        # A line of BirdNET-Analyzer's species lists may have its common name in any language.
        for spelling in (name, name.partition("_")[0]):
            if (index := self._indices.get(_normalised(spelling))) is not None:
                return index
        close = [
            self._indices[key] for key in difflib.get_close_matches(_normalised(name), self._indices, n=1)
        ]
        hint = "".join(f"; the closest is {self.labels[at]} ({self.scientific_names[at]})" for at in close)
        raise UsageError(f"BirdNET has no species named {name!r}{hint}", "unknown_species")

    @cached_property
    def _indices(self) -> dict[str, int]:
        both = (self.labels, self.scientific_names)
        return {_normalised(name): index for names in both for index, name in enumerate(names)}


def confidences(logits: Floats) -> Floats:
    """BirdNET-Analyzer's confidence at its default sensitivity: each label on its own, from 0 to 1."""
    confidence: Floats = 1 / (1 + np.exp(-np.clip(logits.astype(np.float64), -LOGIT_LIMIT, LOGIT_LIMIT)))
    return confidence


def birdnet_model() -> Model:
    """Raises UnavailableError, with the remedy, until BirdNET is fetched or its folder is named."""
    card: Card = {
        "domain": "birdsong",
        "summary": "BirdNET V2.4: birds of the world, and some other sounds, from a recording",
        "input": "audio",
        "features": "birdnet",
        "labels": list(_common_names(read_birdnet(birdnet_folder()).labels)),
        "held_out": None,
        "warnings": [],
        "limits": ["It does not know where a recording was made: give the local species as `species`."],
        "licence": LICENCE_NOTICE,
        "credits": [{"credit": _CITATION, "licence": "CC BY-NC-SA 4.0"}],
    }
    predictor = Birdnet()
    return Model(NAME, file.stamped(card, predictor), predictor)


def _common_names(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(line.partition("_")[2] for line in lines)


def _normalised(name: str) -> str:
    """Without case, accents, spaces or punctuation, which people type in many ways."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
