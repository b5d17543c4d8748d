"""Choose the kind of scan that suits a model."""

from collections.abc import Mapping
from typing import Any

from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.detection.options import BirdnetScanOptions, RecordingOptions
from fieldsense.errors import UsageError
from fieldsense.media.limits import Limits
from fieldsense.model.model import Model
from fieldsense.scanning.scanner import Scanner

NO_LENGTH_LIMIT = Limits(max_audio_seconds=float("inf"))


def scanner_for(model: Model, options: Mapping[str, Any], limits: Limits = NO_LENGTH_LIMIT) -> Scanner:
    """The model's scanner. `options` are keywords of its class in `SCAN_OPTIONS`; None means not given."""
    taker = f"a scan with {model.name}"
    # Each decoder is slow to import, and a model needs only one.
    if model.predictor.input_kind == "audio":
        from fieldsense.detection.scanner import RecordingScanner

        kind = BirdnetScanOptions if issubclass(model.predictor.options, BirdnetOptions) else RecordingOptions
        return RecordingScanner(model, kind.of(options, taker), limits)
    from fieldsense.seabed import maps as seabed
    from fieldsense.seabed.scanner import MapScanner

    if seabed.accepts(model):
        return MapScanner(model, seabed.SeabedOptions.of(options, taker), limits)
    raise UsageError(
        f"the model {model.name} cannot scan: scans are for recordings and seabed texture. Use predict",
        "cannot_scan",
    )
