"""Choose the band and time scale of a model from the pitch of its training sounds."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from fieldsense.datasets.annotations.excerpts import Excerpt
from fieldsense.datasets.annotations.spans import evenly
from fieldsense.datasets.examples import Dataset, Example
from fieldsense.errors import InputError, NotFoundError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.feature_set import FeatureSet
from fieldsense.features.spectrum import magnitudes
from fieldsense.features.time_scale import TimeScaled
from fieldsense.media.audio.decoding import stream_audio
from fieldsense.media.audio.header import read_header
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.signals import Audio
from fieldsense.media.source import opened
from fieldsense.model.background import is_background
from fieldsense.training.plan import Plan

_MOST_LABELS = 24
_FILES_PER_LABEL = 5
_MOST_SAMPLES = 3_000_000
_N_FFT = 64
_LOWEST_HZ = 5
_FEWEST_FRAMES = 8
# The loudest frame of plain noise is about four times its median.
_LEAST_CONTRAST = 6
# Room between a call's strongest pitch and the edge of the band.
_HEADROOM = 1.15


def at_time_scale(plan: Plan, dataset: Dataset) -> tuple[Plan, list[str]]:
    """The plan, with its features moved by octaves if half of the labels lie above or below their band.

    Returns:
        The plan, which is the same object if nothing moved, and warnings of labels that stay out of band.
    """
    features = plan.domain.features[plan.features]
    if not isinstance(features.extractor, AudioExtractor) or features.extractor.band_hz is None:
        return plan, []
    low, high = features.extractor.band_hz
    pitches = _pitches_by_label(dataset.examples)
    found = np.array(list(pitches.values()))
    octaves = 0
    if len(found) and np.mean(found > high) >= 0.5:
        octaves = math.ceil(math.log2(_HEADROOM * found.max() / high))
    elif len(found) and np.mean(found < low) >= 0.5:
        octaves = math.floor(math.log2(found.min() / _HEADROOM / low))
    factor = 2.0**octaves
    band = f"{_spelt(low * factor)} to {_spelt(high * factor)}"
    warnings = [
        f"{label!r} is strongest near {_spelt(pitch)}, outside the {band} that this model hears: "
        "train a model of its own for such sounds"
        for label, pitch in pitches.items()
        if not low * factor <= pitch <= high * factor
    ]
    if not octaves:
        return plan, warnings
    domain = dataclasses.replace(plan.domain, features={plan.features: _scaled(features, factor)})
    moved = f"to suit the pitch of the training sounds, this model hears from {band}"
    return dataclasses.replace(plan, domain=domain), [moved, *warnings]


def strongest_pitch(audio: Audio) -> float | None:
    """The frequency at which some moment rises furthest above the usual level; None if nothing stands out.

    Octaves are analysed in turn, each at half the rate of the last, so that frames suit every pitch.
    """
    samples, rate = audio.samples, float(audio.rate)
    # A codec leaves its highest bands empty but for traces, which must not count as contrast.
    floor = 0.03 * float(samples.std()) + 1e-12
    best, pitch = float(_LEAST_CONTRAST), None
    bins = np.arange(_N_FFT * 7 // 32, _N_FFT * 7 // 16 + 1)
    while rate > 2 * _LOWEST_HZ and len(samples) > _FEWEST_FRAMES * _N_FFT // 2:
        spectra = magnitudes(samples, n_fft=_N_FFT, hop=_N_FFT // 2)[:, bins]
        contrast = spectra.max(axis=0) / (np.median(spectra, axis=0) + floor)
        if contrast.max() > best:
            best, pitch = contrast.max(), float(bins[contrast.argmax()] * rate / _N_FFT)
        samples, rate = soxr.resample(samples, 2, 1), rate / 2
    return pitch


def _pitches_by_label(examples: Sequence[Example]) -> dict[str, float]:
    """The median over a few files of each label."""
    by_label = defaultdict(list)
    for example in examples:
        if not is_background(example.label):
            by_label[example.label].append(example)
    pitches = {}
    for label in evenly(sorted(by_label), _MOST_LABELS):
        if found := sorted(filter(None, map(_pitch_of, evenly(by_label[label], _FILES_PER_LABEL)))):
            pitches[label] = found[len(found) // 2]
    return pitches


def _pitch_of(example: Example) -> float | None:
    try:
        with opened(example.path) as file:
            rate = read_header(file).rate
        if isinstance(example, Excerpt):
            samples = example.spool.samples(example.cuts, example.span, rate)
        else:
            start = Windowing(length_s=_MOST_SAMPLES / rate, hop_s=_MOST_SAMPLES / rate)
            samples = next(start.cut(stream_audio(example.path, rate=rate), rate))[1].samples
    except (InputError, NotFoundError):
        # Training names the file when it comes to it.
        return None
    return strongest_pitch(Audio(samples, rate)) if len(samples) else None


def _scaled(features: FeatureSet, factor: float) -> FeatureSet:
    assert isinstance(features.extractor, AudioExtractor)
    assert features.windowing
    return dataclasses.replace(
        features,
        extractor=TimeScaled.of(features.extractor, factor),
        windowing=Windowing(
            length_s=features.windowing.length_s / factor, hop_s=features.windowing.hop_s / factor
        ),
        foreign=features.foreign and _ScaledSounds(features.foreign, features.extractor.rate),
    )


@dataclass(frozen=True)
class _ScaledSounds:
    """The same foreign sounds, moved into the model's band."""

    make: Callable[[int, np.random.Generator], Sequence[Audio]]
    made_at: int
    __name__ = "scaled"

    def __call__(self, rate: int, rng: np.random.Generator) -> list[Audio]:
        return [Audio(each.samples, rate) for each in self.make(self.made_at, rng)]


def _spelt(hertz: float) -> str:
    return f"{hertz / 1000:.3g} kHz" if hertz >= 1000 else f"{hertz:.3g} Hz"
