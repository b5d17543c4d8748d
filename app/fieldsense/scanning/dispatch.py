"""Choose the kind of scan that suits a model."""

import dataclasses
from typing import Any

from fieldsense.errors import UsageError
from fieldsense.media.limits import Limits
from fieldsense.model.model import Model
from fieldsense.scanning.scanner import Scanner, ScanOptions

NO_LENGTH_LIMIT = Limits(max_audio_seconds=float("inf"))


def scanner_for(model: Model, options: ScanOptions, limits: Limits = NO_LENGTH_LIMIT) -> Scanner:
    # Each decoder is slow to import, and a model needs only one.
    if model.predictor.input_kind == "audio":
        from fieldsense.detection.scanner import RecordingOptions, RecordingScanner

        return RecordingScanner(model, _taken(model, RecordingOptions, options), limits)
    from fieldsense.seabed import maps as seabed
    from fieldsense.seabed.scanner import MapScanner

    if seabed.accepts(model):
        return MapScanner(model, _taken(model, seabed.SeabedOptions, options), limits)
    raise UsageError(
        f"the model {model.name} cannot scan: scans are for recordings and seabed texture. Use predict",
        "cannot_scan",
    )


def _taken(model: Model, kind: Any, options: ScanOptions) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    names = [field.name for field in dataclasses.fields(kind)]
    if unused := sorted(given.keys() - set(names)):
        raise UsageError(
            f"a scan with {model.name} does not take the option {', '.join(unused)}; "
            f"it takes {', '.join(names)}"
        )
    return kind(**given)
