"""Train the detector of a sound model."""

from collections.abc import Sequence

from fieldsense.arrays import Floats, Integers
from fieldsense.datasets.examples import Example
from fieldsense.detection.labels import LabelDetector
from fieldsense.detection.training.fitting import fit_detector
from fieldsense.detection.training.metrics import DetectionFigures
from fieldsense.detection.training.windows import training_windows
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.signals import Audio
from fieldsense.model.frontend import Frontend
from fieldsense.parallel.workers import Workers


def train_detector(
    frontend: Frontend,
    examples: Sequence[Example],
    groups: Integers,
    *,
    foreign: Sequence[Audio] = (),
    copies: Sequence[list[Floats]] = (),
    precision: float = 0.9,
    seed: int = 0,
    workers: Workers,
) -> tuple[LabelDetector, DetectionFigures]:
    """Learn to detect every label of the examples but `background`.

    Args:
        frontend: with its extractor already fitted.
        examples: readable clips, or excerpts of annotated recordings.
        groups: shape (examples,). Those of one group are held out together.
        foreign: sounds that hold no label, at the extractor's rate. The default is plain noise.
        copies: for each of the first examples, the rows of each window of its altered copies.
        precision: the share of right detections that the default thresholds aim for.

    Returns:
        The detector, and its figures on the held-out windows that its thresholds come from.
    """
    labels, windows = training_windows(frontend, examples, groups, foreign, seed, workers, copies=copies)
    workers.progress("setting thresholds", 0, 1)
    assert isinstance(frontend.extractor, AudioExtractor)
    prior = frontend.extractor.prior(labels)
    fitted = fit_detector(windows, labels, precision=precision, seed=seed, prior=prior)
    workers.progress("setting thresholds", 1, 1)
    return fitted
