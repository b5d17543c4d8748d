"""The accuracy tables of docs/scanning.md: `python -m benchmarks.scan_accuracy DATA --models DIR [CASE...]`.

Each data set is split by group into five parts. The default thresholds are chosen on the cases named
"choosing", and the other cases test them on other calls.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

import fieldsense
from benchmarks.shifts import RATE, encoded
from fieldsense.arrays import Floats
from fieldsense.classification.training.fitting import fit_on
from fieldsense.classification.training.trainer import describe_dataset
from fieldsense.datasets.examples import Dataset, Example
from fieldsense.datasets.reading import read_dataset
from fieldsense.detection.detections import Hit, merged
from fieldsense.media.audio.decoding import read_audio
from fieldsense.model.background import BACKGROUND
from fieldsense.model.file import stamped
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import make_plan

_LEVELS_DB = (20, 10, 5, 0, -5)
_THRESHOLDS = (0.25, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.97, 0.99)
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
    "birdsong-choosing-1": Case("birdsong", (2, 3, 4), 0, "first half of ambience"),
    "birdsong-choosing-2": Case("birdsong", (2, 3, 4), 1, "second half of ambience"),
    "birdsong-machines": Case("birdsong", (0, 1, 2, 3), 4, "machines"),
    "birdsong-ambience": Case("birdsong", (0, 1, 2, 3), 4, "ambience"),
    "targets-choosing": Case("targets", (2, 3, 4), 0, "own part"),
    "targets": Case("targets", (2, 3, 4), 1, "own part"),
    "emotion-choosing": Case("emotion", (2, 3, 4), 0, "first half of ambience"),
    "emotion": Case("emotion", (2, 3, 4), 1, "second half of ambience"),
    "birdnet": Case("birdnet", (), 4, "machines"),
}
_SETS = {"birdsong": "birdsong", "birdnet": "birdsong", "targets": "vehicles", "emotion": "emotion-ravdess"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--models", type=Path, required=True, help="a folder that keeps the trained models")
    arguments = parser.parse_intermixed_args()
    for name in arguments.cases or CASES:
        print(f"\n## {name}", flush=True)
        measure(CASES[name], arguments.data, arguments.models)


def measure(case: Case, data: Path, models: Path) -> None:
    vehicles = read_dataset(data / "vehicles").examples
    parts = _parts(read_dataset(data / _SETS[case.domain]).examples, 5)
    path = models / f"{case.domain}-{''.join(map(str, case.trained_on))}.safetensors"
    if case.trained_on and not path.exists():
        _trained(case.domain, [example for part in case.trained_on for example in parts[part]]).save(path)
    ambience = [example for example in vehicles if example.label == BACKGROUND]
    halves = _parts(ambience, 2)
    noises = {
        "ambience": ambience,
        "first half of ambience": halves[0],
        "second half of ambience": halves[1],
        "machines": [example for example in vehicles if example.label != BACKGROUND],
        "own part": [example for example in parts[case.calls] if example.label == BACKGROUND],
    }[case.backgrounds]
    calls = [example for example in parts[case.calls] if example.label != BACKGROUND]
    calls = calls[:: -(-len(calls) // _MOST_CALLS)]
    started, model = time.process_time(), fieldsense.load(path if case.trained_on else case.domain)
    scenes = list(_scanned(model, calls, [_sound(example) for example in noises]))
    print(f"{len(calls)} calls, {len(noises)} backgrounds, {len(scenes)} scenes")
    _print_table(scenes)
    print(f"{time.process_time() - started:.0f} CPU-seconds", flush=True)


def _parts(examples: Sequence[Example], count: int) -> list[list[Example]]:
    labels, groups = [each.label for each in examples], [each.group for each in examples]
    splits = StratifiedGroupKFold(count, shuffle=True, random_state=0).split(labels, labels, groups)
    return [[examples[index] for index in part] for _, part in splits]


def _trained(domain: str, examples: list[Example]) -> Model:
    """As `train` makes it, without the folds that only measure."""
    plan = make_plan(domain)
    described = describe_dataset(plan, Dataset(examples=examples), Workers())
    classifier = fit_on(described, described.corpus.everything, plan.method, plan.seed).classifier
    return Model(domain, stamped(plan.card(), classifier), classifier)


def _scanned(model: Model, calls: Sequence[Example], backgrounds: Sequence[Floats]) -> Iterator[Scene]:
    rng = np.random.default_rng(0)
    codes: dict[str, int] = {}
    for example in calls:
        sound, label = _sound(example), codes.setdefault(example.label, len(codes))
        for level_db in (*_LEVELS_DB, None):
            mix, call = _background(backgrounds, rng), None
            if level_db is not None:
                start = int(rng.integers(len(mix) - len(sound)))
                call = Hit(start, start + len(sound), label, 1)
                mix[call.start : call.end] += sound * 10 ** (level_db / 20)
            reply = fieldsense.scan(model, encoded(mix), threshold=min(_THRESHOLDS), merge=False, jobs=1)
            windows = [
                Hit(
                    round(each["start"] * RATE),
                    round(each["end"] * RATE),
                    codes.setdefault(each["label"], len(codes)),
                    each["confidence"],
                )
                for each in reply["detections"]
                # BirdNET rightly names the machines too, and has no scientific name for them.
                if each.get("scientific_name") != each["label"]
            ]
            yield Scene(level_db, call, windows)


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


def _print_table(scenes: Sequence[Scene]) -> None:
    levels = " | ".join(f"recall at {level} dB" for level in _LEVELS_DB)
    print(f"| threshold | detections | precision | {levels} | false an hour, with no call |")
    for threshold in _THRESHOLDS:
        verdicts: dict[int | None, list[tuple[int, bool]]] = {level: [] for level in (*_LEVELS_DB, None)}
        for scene in scenes:
            events = merged(hit for hit in scene.windows if hit.confidence >= threshold)
            verdicts[scene.level_db].append((len(events), any(_finds(each, scene.call) for each in events)))
        # A call that is reported twice counts as one right detection and one wrong.
        made, right = np.sum([verdict for level in verdicts.values() for verdict in level], axis=0)
        recalls = " | ".join(f"{np.mean(verdicts[level], axis=0)[1]:.2f}" for level in _LEVELS_DB)
        hourly = np.mean(verdicts[None], axis=0)[0] * 3600 / _SCENE_S
        print(f"| {threshold} | {made} | {right / max(made, 1):.3f} | {recalls} | {hourly:.1f} |")


def _finds(event: Hit, call: Hit | None) -> bool:
    return (
        call is not None and event.label == call.label and event.start < call.end and call.start < event.end
    )


if __name__ == "__main__":
    main()
