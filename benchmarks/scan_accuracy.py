"""Scans of clips laid into backgrounds: `python -m benchmarks.scan_accuracy DATA --models DIR [CASE...]`.

Each data set is split by group into five parts. A model is trained on some, and tested on the calls of
another. The birdsong model also learns the untaught sounds that the shipped one does.
"""

import argparse
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

import fieldsense
from benchmarks.shifts import RATE, encoded
from fieldsense.arrays import Floats
from fieldsense.classification.training.fitting import fit_on
from fieldsense.classification.training.trainer import extract_dataset, with_detector
from fieldsense.datasets.examples import UNTAUGHT, Dataset, Example
from fieldsense.datasets.reading import read_dataset, read_datasets
from fieldsense.detection.detections import Hit, merged
from fieldsense.detection.detectors import detector_for
from fieldsense.media.audio.decoding import read_audio
from fieldsense.model.background import BACKGROUND
from fieldsense.model.file import stamped
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import Plan, make_plan
from scripts.train import SHIPPED, data_sets

_LEVELS_DB = (20, 10, 5, 0, -5)
_PRECISIONS = (0.5, 0.7, 0.8, 0.95)
_LEAST_CONFIDENCE = 0.2
_MOST_CALLS = 200
_SCENE_S = 30
_BACKGROUNDS_PER_SCENE = 3
_BACKGROUND_RMS = 0.01


class Scene(NamedTuple):
    level_db: int | None
    """The call's power over the background's. None where there is no call."""
    call: Hit | None
    windows: list[Hit]


class Case(NamedTuple):
    domain: str
    trained_on: tuple[int, ...]
    calls: int
    backgrounds: str


CASES = {
    "birdsong-machines": Case("birdsong", (0, 1, 2, 3), 4, "machines"),
    "birdsong-ambience": Case("birdsong", (0, 1, 2, 3), 4, "ambience"),
    "targets": Case("targets", (2, 3, 4), 1, "own part"),
    "emotion": Case("emotion", (2, 3, 4), 1, "ambience"),
    "birdnet": Case("birdnet", (), 4, "machines"),
}
_SETS = {"birdsong": "birdsong", "birdnet": "birdsong", "targets": "vehicles", "emotion": "emotion-ravdess"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--models", type=Path, required=True, help="a folder that keeps the trained models")
    parser.add_argument("--seed", type=int, default=0, help="of the split, the training and the scenes")
    arguments = parser.parse_intermixed_args()
    for name in arguments.cases or CASES:
        print(f"\n## {name}", flush=True)
        measure(CASES[name], arguments.data, arguments.models, arguments.seed)


def measure(case: Case, data: Path, models: Path, seed: int) -> None:
    vehicles = read_dataset(data / "vehicles").examples
    parts = _parts(read_dataset(data / _SETS[case.domain]).examples, seed)
    path = models / f"{case.domain}-{''.join(map(str, case.trained_on))}-{seed}.safetensors"
    if case.trained_on and not path.exists():
        examples = [example for part in case.trained_on for example in parts[part]]
        if case.domain == "birdsong":
            with TemporaryDirectory() as scratch:
                shipped = read_datasets(data_sets(SHIPPED[case.domain], data, Path(scratch))).examples
            examples += [each for each in shipped if each.label == UNTAUGHT]
        trained(make_plan(case.domain, seed=seed), examples).save(path)
    noises = {
        "ambience": [example for example in vehicles if example.label == BACKGROUND],
        "machines": [example for example in vehicles if example.label != BACKGROUND],
        "own part": [example for example in parts[case.calls] if example.label == BACKGROUND],
    }[case.backgrounds]
    calls = [example for example in parts[case.calls] if example.label != BACKGROUND]
    calls = calls[:: -(-len(calls) // _MOST_CALLS)]
    started, model = time.process_time(), fieldsense.load(path if case.trained_on else case.domain)
    rng, detector = np.random.default_rng(seed), detector_for(model)
    scenes = list(_scanned(model, calls, [_sound(example) for example in noises], rng))
    print(f"{len(calls)} calls, {len(noises)} backgrounds, {len(scenes)} scenes")
    settings = {"default": detector.thresholds}
    if "detection" in model.card:
        settings |= {f"--precision {each}": detector.at_precision(each) for each in _PRECISIONS}
    _print_table(scenes, settings, list(_pairs(model, calls, rng)))
    print(f"{time.process_time() - started:.0f} CPU-seconds", flush=True)


def trained(plan: Plan, examples: list[Example]) -> Model:
    """As `train` makes it, without the folds that only measure."""
    extracted, card = extract_dataset(plan, Dataset(examples=examples), Workers()), plan.card()
    everything = extracted.corpus.everything
    classifier = fit_on(extracted, everything, plan.method, plan.seed).classifier
    if not classifier.speech:
        classifier, figures = with_detector(classifier, extracted, everything, plan.seed, Workers())
        card["detection"] = dict(figures)
    return Model(plan.domain.name, stamped(card, classifier), classifier)


def _parts(examples: Sequence[Example], seed: int) -> list[list[Example]]:
    labels, groups = [each.label for each in examples], [each.group for each in examples]
    splits = StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(labels, labels, groups)
    return [[examples[index] for index in part] for _, part in splits]


def _scanned(
    model: Model, calls: Sequence[Example], backgrounds: Sequence[Floats], rng: np.random.Generator
) -> Iterator[Scene]:
    for example in calls:
        sound = _sound(example)
        for level_db in (*_LEVELS_DB, None):
            mix, call = _background(backgrounds, rng), None
            if level_db is not None:
                start = int(rng.integers(len(mix) - len(sound)))
                call = Hit(start, start + len(sound), _code(model, example.label), 1)
                mix[call.start : call.end] += sound * 10 ** (level_db / 20)
            yield Scene(level_db, call, _windows(model, mix))


def _pairs(
    model: Model, calls: Sequence[Example], rng: np.random.Generator
) -> Iterator[tuple[set[int], list[Hit]]]:
    """Each call together with one of another label, equally loud: their labels, and what is heard."""
    for example in calls:
        others = [each for each in calls if each.label != example.label]
        other = others[rng.integers(len(others))]
        first, second = _sound(example), _sound(other)
        mix = first[: len(second)] + second[: len(first)]
        yield {_code(model, example.label), _code(model, other.label)}, _windows(model, mix)


def _windows(model: Model, samples: Floats) -> list[Hit]:
    reply = fieldsense.scan(model, encoded(samples), threshold=_LEAST_CONFIDENCE, merge=False, jobs=1)
    return [
        Hit(
            round(each["start"] * RATE),
            round(each["end"] * RATE),
            _code(model, each["label"]),
            each["confidence"],
        )
        for each in reply["detections"]
        # BirdNET rightly names the machines too, and has no scientific name for them.
        if each.get("scientific_name") != each["label"]
    ]


@cache
def _code(model: Model, label: str) -> int:
    index = detector_for(model).find(label)
    return -1 if index is None else index


def _sound(example: Example) -> Floats:
    samples = read_audio(example.path, rate=RATE).samples
    scaled: Floats = samples * (_BACKGROUND_RMS / samples.std())
    return scaled


def _background(backgrounds: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """Several in turn, changing at moments that have nothing to do with the windows."""
    length = _SCENE_S * RATE // _BACKGROUNDS_PER_SCENE
    chosen = [backgrounds[index] for index in rng.choice(len(backgrounds), _BACKGROUNDS_PER_SCENE)]
    # Forwards and backwards, so that the loop has no clicks.
    pieces = [np.resize(np.concatenate([each, each[::-1]]), length) for each in chosen]
    return np.roll(np.concatenate(pieces), rng.integers(length))


def _print_table(
    scenes: Sequence[Scene], settings: Mapping[str, Floats], pairs: Sequence[tuple[set[int], list[Hit]]]
) -> None:
    levels = " | ".join(f"recall at {level} dB" for level in _LEVELS_DB)
    print(f"| thresholds | detections | precision | {levels} | false an hour, with no call | both of two |")
    for name, thresholds in settings.items():
        both = np.mean(
            [wanted <= {hit.label for hit in _passing(hits, thresholds)} for wanted, hits in pairs]
        )
        predictions: dict[int | None, list[tuple[int, bool]]] = {level: [] for level in (*_LEVELS_DB, None)}
        for scene in scenes:
            events = merged(_passing(scene.windows, thresholds))
            predictions[scene.level_db].append(
                (len(events), any(_finds(each, scene.call) for each in events))
            )
        # A call that is reported twice counts as one right detection and one wrong.
        made, right = np.sum([prediction for level in predictions.values() for prediction in level], axis=0)
        recalls = " | ".join(f"{np.mean(predictions[level], axis=0)[1]:.2f}" for level in _LEVELS_DB)
        hourly = np.mean(predictions[None], axis=0)[0] * 3600 / _SCENE_S
        print(f"| {name} | {made} | {right / max(made, 1):.3f} | {recalls} | {hourly:.1f} | {both:.2f} |")


def _passing(hits: Sequence[Hit], thresholds: Floats) -> list[Hit]:
    return [hit for hit in hits if hit.confidence >= thresholds[hit.label]]


def _finds(event: Hit, call: Hit | None) -> bool:
    return (
        call is not None and event.label == call.label and event.start < call.end and call.start < event.end
    )


if __name__ == "__main__":
    main()
