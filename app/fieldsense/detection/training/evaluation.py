"""Measure a sound model's scan against the tables of annotated recordings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.datasets.annotations.dataset import Recording, recordings_of
from fieldsense.datasets.annotations.excerpts import ANY_LENGTH
from fieldsense.datasets.annotations.files import find_annotated
from fieldsense.datasets.annotations.spans import Span, presence
from fieldsense.datasets.options import LabelOptions
from fieldsense.detection.base import Detector
from fieldsense.detection.detectors import detector_for
from fieldsense.detection.training.metrics import DetectionFigures, detection_figures
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.media.audio.decoding import stream_audio
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.signals import Audio
from fieldsense.model.background import BACKGROUND
from fieldsense.model.frontend import is_featureless
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers


class Scanned(NamedTuple):
    """Every window of the recordings, for the labels that are annotated or detected."""

    labels: list[str]
    confidences: Floats
    truth: Floats
    """Shape (windows, labels), like `confidences`: 1, 0, or NaN where nobody has said."""
    thresholds: Floats
    warnings: list[str]

    def figures(self) -> DetectionFigures:
        return detection_figures(self.labels, self.confidences, self.truth, self.thresholds)


class _Windows(NamedTuple):
    spans: list[Span]
    confidences: dict[int, Floats]
    """By label. Those that are neither annotated nor detected are left out, since BirdNET has thousands."""


def evaluate_detector(
    model: Model, data: Sequence[Path], options: LabelOptions, workers: Workers
) -> Scanned | None:
    """Scan annotated recordings at the default thresholds. None if `data` is some other kind of set."""
    if model.predictor.input_kind != "audio":
        return None
    unlisted = [path for path in data if not (path / "manifest.csv").is_file()]
    found = [
        each for path in unlisted if (each := find_annotated(path, options.label_column, options.encoding))
    ]
    if not found:
        return None
    recordings, warnings = recordings_of(found)
    model.predictor.prepare()
    detector = detector_for(model)
    names = sorted(
        {each.label for recording in recordings for each in recording.selections} - {"", BACKGROUND}
    )
    known = {name: index for name in names if (index := detector.find(name)) is not None}
    if names and not known:
        raise UsageError(f"the model knows none of these labels ({', '.join(names[:5])})")
    if strange := [name for name in names if name not in known]:
        warnings.append(f"the scan's figures leave out labels that the model lacks: {', '.join(strange)}")

    results = workers.map("scanning", partial(_scan, detector, frozenset(known.values())), recordings)
    warnings += [result for result in results if isinstance(result, str)]
    scanned = [(each, own) for each, own in zip(recordings, results, strict=True) if not isinstance(own, str)]
    if not scanned:
        raise UsageError(f"none of the annotated recordings can be used; {warnings[-1]}")
    columns = sorted({index for _, windows in scanned for index in windows.confidences})
    labels = [detector.labels[index] for index in columns]
    renamed = {name: detector.labels[index] for name, index in known.items()}
    return Scanned(
        labels,
        np.concatenate([_spread(windows, columns) for _, windows in scanned]),
        np.concatenate([_truth(each, windows.spans, labels, renamed) for each, windows in scanned]),
        detector.thresholds[columns],
        warnings,
    )


def _scan(detector: Detector, annotated: frozenset[int], recording: Recording) -> _Windows | str:
    spans: list[Span] = []
    batches = [np.empty((0, len(detector.labels)), np.float32)]
    windows = _windows_of(detector, recording.path)
    try:
        while batch := list(islice(windows, detector.batch_size)):
            spans += [(start / each.rate, start / each.rate + each.duration_s) for start, each in batch]
            batches.append(detector.detect([each for _, each in batch]).confidences.astype(np.float32))
            batches[-1][[is_featureless(each) for _, each in batch]] = 0
    except (InputError, NotFoundError) as error:
        return f"skipped {recording.path.name}: {error}"
    confidences = np.concatenate(batches)
    kept = annotated.union(np.flatnonzero((confidences >= detector.thresholds).any(axis=0)).tolist())
    return _Windows(spans, {index: confidences[:, index].copy() for index in kept})


def _windows_of(detector: Detector, path: Path) -> Iterator[tuple[int, Audio]]:
    blocks = stream_audio(path, rate=detector.rate, limits=ANY_LENGTH)
    for start, window in Windowing(length_s=detector.window_s, hop_s=detector.hop_s).cut(
        blocks, detector.rate
    ):
        detector.frontend.checked(window)
        yield start, window


def _spread(windows: _Windows, columns: list[int]) -> Floats:
    confidences = np.zeros((len(windows.spans), len(columns)), np.float32)
    for place, index in enumerate(columns):
        confidences[:, place] = windows.confidences.get(index, 0)
    return confidences


def _truth(recording: Recording, spans: list[Span], labels: list[str], renamed: Mapping[str, str]) -> Floats:
    selections = [each._replace(label=renamed.get(each.label, each.label)) for each in recording.selections]
    return presence(selections, spans, labels, complete=recording.complete)
