"""Classifiers on unseen groups of one set: `python -m benchmarks.accuracy DATA [CASE...]`."""

import argparse
import csv
import dataclasses
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from benchmarks import shifts
from fieldsense.arrays import Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.extraction import CorpusFeatures
from fieldsense.classification.training.fitting import fit_on
from fieldsense.classification.training.outcomes import Outcome, Outcomes
from fieldsense.classification.training.trainer import extract_dataset
from fieldsense.classification.training.validation import group_folds, outcomes_on
from fieldsense.datasets.reading import read_dataset
from fieldsense.errors import UnavailableError
from fieldsense.media.limits import DEFAULT_LIMITS
from fieldsense.model.replies import Reply
from fieldsense.options import Options
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import Plan, make_plan

_SHIFTED_PER_FOLD = 60
_COSTLY_SHIFTS_PER_FOLD = {"once in a long stretch of that background": 20, "enlarged to 12 megapixels": 20}
_FOREIGN_PER_FOLD = 30
_LONG_S = {"birdsong": 180, "targets": 60, "emotion": 60}

Maker: TypeAlias = Callable[[np.random.Generator], bytes]


@dataclass(frozen=True)
class Case:
    domain: str
    data: str
    recipe: str = "best"
    features: str | None = None
    group_by: str | None = None
    stressed: bool = False


CASES = {
    "birdsong-paper": Case("birdsong", "birdsong", "paper"),
    "birdsong": Case("birdsong", "birdsong", stressed=True),
    "birdsong-by-recordist": Case("birdsong", "birdsong", group_by="recordist"),
    "birdsong-birdnet": Case("birdsong", "birdsong", features="birdnet"),
    "targets-paper": Case("targets", "vehicles", "paper"),
    "targets": Case("targets", "vehicles", stressed=True),
    "ravdess-paper": Case("emotion", "emotion-ravdess", "paper"),
    "ravdess": Case("emotion", "emotion-ravdess", stressed=True),
    "emodb-paper": Case("emotion", "emotion-emodb", "paper"),
    "emodb": Case("emotion", "emotion-emodb"),
    "sediment-paper": Case("sediment", "sonar", "paper", stressed=True),
    "sediment": Case("sediment", "sonar", stressed=True),
    "mangrove-paper": Case("mangrove", "mangrove", "paper"),
    "mangrove": Case("mangrove", "mangrove", stressed=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--plain", action="store_true", help="without altered copies and other kinds of input"
    )
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        print(f"\n## {name}", flush=True)
        try:
            case = dataclasses.replace(CASES[name], stressed=False) if arguments.plain else CASES[name]
            measure(case, arguments.data, Workers(arguments.jobs), arguments.seed)
        except UnavailableError as error:
            print(f"skipped: {error}")


def measure(case: Case, data: Path, workers: Workers, seed: int) -> None:
    started = time.process_time()
    plan = make_plan(case.domain, case.recipe, features=case.features, seed=seed)
    described = extract_dataset(plan, read_dataset(data / case.data, case.group_by), workers)
    stress = Stress(case.domain, data, described, workers)
    outcomes: list[Outcome] = []
    for train, test in group_folds(described.corpus, plan.seed):
        classifier = fit_on(described, train, plan.method, plan.seed).classifier
        outcomes += outcomes_on(classifier, described, test)
        if case.stressed:
            stress.apply(classifier, test)
    figures = Outcomes.of(described.corpus.classes, outcomes).figures()
    print(", ".join(f"{key} {value}" for key, value in figures.items() if key != "per_class"))
    stress.report()
    if case.domain == "mangrove":
        across_settings(plan, described, data / case.data)
    print(f"{time.process_time() - started:.0f} CPU-seconds", flush=True)


class Stress:
    """Sends each fold's classifier shifted copies of its own test files, and input of other kinds."""

    def __init__(self, domain: str, data: Path, described: CorpusFeatures, workers: Workers) -> None:
        self._corpus, self._workers, self._rng = described.corpus, workers, np.random.default_rng(0)
        self._shifts, self._foreign = _shifts_for(domain, data), _foreign_for(domain, data)
        self._shifted: dict[str, list[tuple[bool, bool, bool]]] = defaultdict(list)
        self._refused: dict[str, list[bool]] = defaultdict(list)

    def apply(self, classifier: Classifier, test: Integers) -> None:
        examples = [self._corpus.examples[index] for index in self._rng.permutation(test)[:_SHIFTED_PER_FOLD]]
        plain = self._replies(classifier, (example.path.read_bytes() for example in examples))
        for name, shift in self._shifts.items():
            chosen = examples[: _COSTLY_SHIFTS_PER_FOLD.get(name)]
            replies = self._replies(classifier, (shift(example.path, self._rng) for example in chosen))
            for example, before, after in zip(chosen, plain, replies, strict=False):
                self._shifted[name].append(
                    (_top(before) == example.label, _top(after) == example.label, after["label"] is None)
                )
        for name, make in self._foreign.items():
            replies = self._replies(classifier, (make(self._rng) for _ in range(_FOREIGN_PER_FOLD)))
            self._refused[name] += [reply["label"] in (None, "background") for reply in replies]

    def report(self) -> None:
        for name, rows in self._shifted.items():
            before, after, refused = np.array(rows).T
            print(
                f"{name}: {after.mean():.1%} right against {before.mean():.1%} unaltered, "
                f"on {len(rows)} files; {refused[after].mean():.1%} of the right ones refused"
            )
        for name, refusals in self._refused.items():
            print(f"{name}: {np.mean(refusals):.1%} of {len(refusals)} refused")

    def _replies(self, classifier: Classifier, files: Iterable[bytes]) -> list[Reply]:
        return self._workers.map(
            "", lambda file: classifier.predict(file, Options(), DEFAULT_LIMITS), list(files)
        )


def across_settings(plan: Plan, described: CorpusFeatures, folder: Path) -> None:
    """Train on leaves on paper and test in the field, and the reverse, for the species that have both."""
    corpus = described.corpus
    with (folder / "manifest.csv").open(encoding="utf-8") as manifest:
        setting = {row["path"]: row["setting"] for row in csv.DictReader(manifest)}
    on_paper = np.array([setting[example.name] == "paper" for example in corpus.examples])
    shared = np.isin(corpus.labels, np.intersect1d(corpus.labels[on_paper], corpus.labels[~on_paper]))
    for name, trained in (("paper to field", on_paper), ("field to paper", ~on_paper)):
        classifier = fit_on(described, np.flatnonzero(shared & trained), plan.method, plan.seed).classifier
        tested = list(outcomes_on(classifier, described, np.flatnonzero(shared & ~trained)))
        figures = Outcomes.of(corpus.classes, tested).figures()
        print(f"{name}: {figures['balanced_accuracy']:.1%} balanced; {figures['unknown_rate']:.1%} refused")


def _top(reply: Reply) -> str:
    return str(max(reply["scores"], key=reply["scores"].get))


def _shifts_for(domain: str, data: Path) -> dict[str, shifts.Shift]:
    if domain in ("sediment", "mangrove"):
        return shifts.SONAR_SHIFTS if domain == "sediment" else shifts.PHOTO_SHIFTS
    # The targets model has learnt the vehicle set's backgrounds, so it gets the unattended recorders'.
    pattern = "field-audio/[1mS]*.wav" if domain == "targets" else "vehicles/background/esc50*"
    return shifts.audio_shifts(sorted(data.glob(pattern)), long_s=_LONG_S[domain])


def _foreign_for(domain: str, data: Path) -> dict[str, Maker]:
    def any_of(pattern: str) -> Maker:
        files: Sequence[Path] = sorted(data.glob(pattern))
        return lambda rng: files[rng.integers(len(files))].read_bytes()

    speech, engines, birds = (
        any_of("emotion-*/*/*.ogg"),
        any_of("vehicles/engine/*"),
        any_of("birdsong/*/*.ogg"),
    )
    foreign: dict[str, dict[str, Maker]] = {
        "birdsong": {"noise": shifts.noise_recording, "speech": speech, "engines": engines},
        "targets": {"noise": shifts.noise_recording, "speech": speech, "birds": birds},
        "emotion": {"noise": shifts.noise_recording, "engines": engines, "birds": birds},
        "sediment": {"noise": shifts.noise_picture, "leaves": any_of("mangrove/*/*.jpg")},
        "mangrove": {"noise": shifts.noise_picture, "sonar tiles": any_of("sonar*/*/*.png")},
    }
    return foreign[domain]


if __name__ == "__main__":
    main()
