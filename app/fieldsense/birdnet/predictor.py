"""The model `birdnet`: BirdNET V2.4 with all of its labels, answering as the other classifiers do."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.detector import THRESHOLD, BirdnetDetector, confidences
from fieldsense.birdnet.extractors import LOGITS_FRONTEND
from fieldsense.birdnet.files import LICENCE_NOTICE, NAME, birdnet_folder, languages
from fieldsense.birdnet.names import names_in
from fieldsense.birdnet.network import session
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.classification.calibration import Calibration
from fieldsense.classification.reply import Classification, Heard, classification, featureless
from fieldsense.errors import UnsupportedFormatError
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.media.source import opened
from fieldsense.media.warnings import collect_warnings
from fieldsense.model import file
from fieldsense.model.card import Card
from fieldsense.model.frontend import Frontend
from fieldsense.model.model import Model
from fieldsense.model.predictor import Predictor, Request

__all__ = ["NAME", "Birdnet", "birdnet_model"]

# Each label's share of the odds. docs/measurements/birdnet.md says how well that is calibrated.
_SHARES = Calibration(temperature=1.0, candidate_floor=0.1)
_CITATION = (
    "Kahl, Wood, Eibl and Klinck (2021), BirdNET: A deep learning solution for avian diversity monitoring, "
    "Ecological Informatics 61, 101236"
)


class Birdnet(Predictor, kind="birdnet"):
    options: ClassVar = BirdnetOptions
    frontend: ClassVar[Frontend] = LOGITS_FRONTEND

    @property
    def input_kind(self) -> InputKind:
        return "audio"

    def prepare(self) -> None:
        session()

    def predict(self, request: Request, options: BirdnetOptions, limits: Limits) -> Classification:
        """Each label counts by its best window. `heard` lists those that reach BirdNET's threshold."""
        from fieldsense.media.audio.header import read_header

        if isinstance(request, Mapping):
            raise UnsupportedFormatError("this model takes an audio file, not readings")
        detector = BirdnetDetector(options)
        with opened(request) as recording, collect_warnings() as warnings:
            best: Floats | None = None
            for rows in self.frontend.extract_file(recording, limits):
                best = rows[0] if best is None else np.maximum(best, rows[0])
            recording.seek(0)
            header = read_header(recording, name=str(getattr(recording, "name", "")))
            detector = detector.for_recording(header.start, header.position)
        if best is None or not detector.allowed.any():
            reply = featureless(detector.labels, "audio")
            if best is not None:
                reply["reason"] = "no species on the list is expected at that place and date"
            return {**reply, "heard": [], "warnings": warnings}
        heard = _heard(detector, confidences(best) * detector.allowed)
        which = "on the species list" if options.species else "that is expected at that place and date"
        which = "that BirdNET knows" if detector.allowed.all() else which
        reason = None if heard else f"nothing {which} reaches the confidence threshold of {THRESHOLD}"
        shares = _SHARES.probabilities(np.where(detector.allowed, best, -np.inf))
        reply = classification(detector.labels, shares, _SHARES.candidates(shares), reason)
        return {**reply, "heard": heard, "warnings": warnings}


def birdnet_model() -> Model:
    """Raises UnavailableError, with the remedy, until BirdNET is fetched or its folder is named."""
    names = names_in(birdnet_folder())
    card: Card = {
        "domain": "birdsong",
        "summary": "BirdNET V2.4: birds of the world, and some other sounds, from a recording",
        "input": "audio",
        "features": "birdnet",
        "labels": list(names.common()),
        "scientific_names": dict(zip(names.common(), names.scientific, strict=True)),
        "languages": languages(birdnet_folder()),
        "held_out": None,
        "warnings": [],
        "limits": ["Unless it is told the place, it may name a bird of another continent: give lat and lon."],
        "licence": LICENCE_NOTICE,
        "credits": [{"credit": _CITATION, "licence": "CC BY-NC-SA 4.0"}],
    }
    predictor = Birdnet()
    return Model(NAME, file.stamped(card, predictor), predictor)


def _heard(detector: BirdnetDetector, confidence: Floats) -> list[Heard]:
    found = np.flatnonzero(confidence >= THRESHOLD)
    return [
        {
            "label": detector.labels[index],
            "scientific_name": detector.scientific_names[index],
            "confidence": float(confidence[index]),
        }
        for index in found[np.argsort(-confidence[found], kind="stable")]
    ]
