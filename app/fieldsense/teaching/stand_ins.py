"""Rows that stand in for a model's training set, on which an addition must leave its answers alone."""

from functools import partial

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.extraction import CorpusFeatures, evenly, liveliest
from fieldsense.datasets.examples import Example
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.frontend import Frontend
from fieldsense.parallel.workers import Workers
from fieldsense.scorers import KernelScorer, LinearScorer

# A call at another speed, or backwards, is some other bird. Negative speeds are backwards.
_OTHER_SPEEDS = (0.6, 0.78, 1.3, 1.65, -0.88, -1.14)
_MOST_FILES_ALTERED = 150


def kept_rows(
    classifier: Classifier, scorer: KernelScorer | LinearScorer, extracted: CorpusFeatures
) -> Floats:
    """Rows on which the answers should stay: the support, or else the gate's anchors and made-up sounds."""
    if isinstance(scorer, KernelScorer):
        return scorer.support
    kept = [classifier.project(evenly(rows, 1)) for rows in extracted.foreign(classifier.frontend)]
    if (gate := classifier.gate).anchors is not None:
        kept.append(gate.anchors if gate.whitening is None else gate.anchors @ np.linalg.pinv(gate.whitening))
    return np.concatenate([np.empty((0, len(scorer.weights)), np.float32), *kept])


def other_sounds(corpus: Corpus, frontend: Frontend, workers: Workers) -> dict[int, list[Floats]]:
    """By example, the windows of copies that are no longer its label. They stand in for the old labels."""
    sounds = np.flatnonzero([not is_background(each.label) for each in corpus.examples])
    chosen = sounds[
        np.linspace(0, len(sounds) - 1, min(len(sounds), _MOST_FILES_ALTERED)).astype(int)
    ].tolist()
    examples = [corpus.examples[index] for index in chosen]
    copies = workers.map("making contrasting sounds", partial(_at_other_speeds, frontend), examples)
    return dict(zip(chosen, copies, strict=True))


def _at_other_speeds(frontend: Frontend, example: Example) -> list[Floats]:
    audio = liveliest(example.read(frontend))
    assert isinstance(audio, Audio)
    copies = (
        Audio(np.ascontiguousarray(audio.samples[:: int(np.sign(speed))]), round(audio.rate * abs(speed)))
        for speed in _OTHER_SPEEDS
    )
    return [rows for each in copies for rows in frontend.extract(each.resampled(audio.rate))[:2]]
