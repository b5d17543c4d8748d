"""Choose the kind of scan that suits a model."""

from collections.abc import Mapping
from typing import Any

from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.detection.options import BirdnetScanOptions, RecordingOptions
from fieldsense.errors import UsageError
from fieldsense.media.limits import Limits
from fieldsense.model.model import Model
from fieldsense.options import Options
from fieldsense.scanning.scanner import Scanner
from fieldsense.seabed.options import SeabedOptions

NO_LENGTH_LIMIT = Limits(max_audio_seconds=float("inf"))


def scan_options(model: Model) -> type[Options] | None:
    """The class of options that a scan with this model takes; None if it cannot scan."""
    if model.predictor.input_kind == "audio":
        return BirdnetScanOptions if issubclass(model.predictor.options, BirdnetOptions) else RecordingOptions
    if model.predictor.input_kind != "image":
        return None
    from fieldsense.seabed.maps import accepts

    return SeabedOptions if accepts(model) else Options


def scanner_for(model: Model, options: Mapping[str, Any], limits: Limits = NO_LENGTH_LIMIT) -> Scanner:
    """The model's scanner. `options` are keywords of its `scan_options`, of which None means not given."""
    if (kind := scan_options(model)) is None:
        raise UsageError(
            f"the model {model.name} cannot scan: scans are for recordings, sonar and photos. Use predict",
            "cannot_scan",
        )
    chosen = kind.of(options, f"a scan with {model.name}")
    # Each decoder is slow to import, and a model needs only one.
    if isinstance(chosen, RecordingOptions):
        from fieldsense.detection.scanner import RecordingScanner

        return RecordingScanner(model, chosen, limits)
    if isinstance(chosen, SeabedOptions):
        from fieldsense.seabed.scanner import MapScanner

        return MapScanner(model, chosen, limits)
    from fieldsense.scanning.photos import PhotoScanner

    return PhotoScanner(model, chosen, limits)
