"""The shipped recipes on what they were not taught: `python -m benchmarks.other_sources DATA [CASE...]`."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import fieldsense
from benchmarks import shifts
from fieldsense.arrays import Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.splits import narrowed
from fieldsense.classification.training.extraction import CorpusFeatures
from fieldsense.classification.training.fitting import fit_on
from fieldsense.classification.training.trainer import extract_dataset
from fieldsense.classification.training.validation import group_folds
from fieldsense.datasets.reading import read_datasets
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.limits import DEFAULT_LIMITS
from fieldsense.options import Options
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import make_plan
from scripts.train import SHIPPED, data_sets

_AIRCRAFT = ("airplane", "helicopter", "drone")
_FILES_PER_CLASS = 12


class Recipe:
    """A shipped model's data and method, to be fitted on parts of that data."""

    def __init__(self, name: str, data: Path, seed: int) -> None:
        self.plan, self.workers = make_plan(name, seed=seed), Workers(1)
        with tempfile.TemporaryDirectory() as scratch:
            dataset = read_datasets(data_sets(SHIPPED[name], data, Path(scratch)))
        self.extracted = extract_dataset(self.plan, dataset, self.workers)
        self.corpus = self.extracted.corpus

    def fit(self, indices: Integers, extracted: CorpusFeatures | None = None) -> Classifier:
        return fit_on(extracted or self.extracted, indices, self.plan.method, self.plan.seed).classifier


def cards(data: Path, seed: int) -> None:
    """What `scripts/train.py` measured and stored."""
    for name in ("birdsong", "targets", "emotion", "mangrove", "sediment"):
        held_out = fieldsense.load(name).card["held_out"] or {}
        by_source = held_out.get("by_source", {})
        for kind, figures in (("groups", held_out), ("sources", by_source)):
            print(
                name, kind, {key: value for key, value in figures.items() if isinstance(value, int | float)}
            )
        for source, figures in by_source.get("sources", {}).items() if name != "birdsong" else ():
            given = sum(map(Counter, figures["answers"].values()), Counter[str]())
            shares = {label: round(count / figures["files"], 3) for label, count in given.most_common(3)}
            print(f"  {source}: {figures['balanced_reply_accuracy']:.1%} balanced,", end=" ")
            print(f"confidence {figures['mean_confidence']} against {figures['answered_accuracy']}, {shares}")
            if name == "targets" and "engine" in figures["answers"]:
                aircraft = sum(figures["answers"]["engine"].get(label, 0) for label in _AIRCRAFT)
                print(f"    {aircraft} of {figures['per_class']['engine']['files']} engines called aircraft")


def untaught(name: str, data: Path, seed: int) -> None:
    """Each fit lacks a quarter of the species, a fifth of the others' groups and a quarter of `untaught`."""
    recipe = Recipe(name, data, seed)
    corpus, others = recipe.corpus, recipe.extracted.untaught
    found: dict[str, list[tuple[bool, float]]] = {
        "left-out species": [],
        "field clips": [],
        "right answers": [],
    }
    for quarter, (train, test) in enumerate(group_folds(corpus, seed)[:4]):
        absent = corpus.labels % 4 == quarter
        kept_back = others.everything[quarter::4] if others else np.zeros(0, int)
        part = CorpusFeatures(
            narrowed(corpus, train[~absent[train]]),
            recipe.extracted.features,
            seed=seed,
            workers=recipe.workers,
            untaught=others and narrowed(others, np.delete(others.everything, kept_back)),
        )
        classifier = recipe.fit(part.corpus.everything, part)
        tested = np.append(np.flatnonzero(absent), test[~absent[test]])
        for index, windows in zip(
            tested, recipe.extracted.for_testing(classifier.frontend, tested), strict=True
        ):
            if prediction := classifier.classify(windows):
                right = classifier.labels[prediction.probabilities.argmax()] == corpus.examples[index].label
                if absent[index] or right:
                    kind = "right answers" if right else "left-out species"
                    found[kind].append((prediction.familiar, prediction.probabilities.max()))
        for example in (others.examples[index] for index in kept_back) if others else ():
            if example.source != "ambient":
                reply = classifier.predict(example.path, Options(), DEFAULT_LIMITS)
                found["field clips"].append((reply["label"] is not None, reply["confidence"]))
    for kind, rows in found.items():
        if rows:
            named, confidence = np.array(rows).T
            confident = np.mean(named * confidence >= 0.8)
            print(f"{kind}: {named.mean():.1%} of {len(rows)} named, {confident:.1%} at 0.8 or more")


def shortcuts(data: Path, seed: int) -> None:
    """Whether bandwidth, length or codec gives a label of `targets` away, in two folds by group."""

    def narrow(path: Path) -> bytes:
        samples = read_audio(path, rate=shifts.RATE).samples
        return shifts.encoded(samples / np.abs(samples).max(), codec="pcm_u8", rate=8000)

    def short(path: Path) -> bytes:
        samples = read_audio(path, rate=shifts.RATE).samples
        start = np.clip(
            np.abs(samples).argmax() - shifts.RATE // 2, 0, max(0, len(samples) - 2 * shifts.RATE)
        )
        return shifts.encoded(samples[start : start + 2 * shifts.RATE])

    def mp3(path: Path) -> bytes:
        return shifts.encoded(
            read_audio(path, rate=shifts.RATE).samples, "mp3", "libmp3lame", bits_per_s=48_000
        )

    changes = {"unaltered": Path.read_bytes, "8 kHz, 8 bits": narrow, "2 seconds": short, "MP3": mp3}
    recipe, rng = Recipe("targets", data, seed), np.random.default_rng(seed)
    found: dict[str, list[tuple[str, str | None]]] = {change: [] for change in changes}
    for train, test in group_folds(recipe.corpus, seed)[:2]:
        classifier, labels = recipe.fit(train), recipe.corpus.labels[test]
        chosen = np.concatenate(
            [rng.permutation(test[labels == code])[:_FILES_PER_CLASS] for code in set(labels)]
        )
        for example in (recipe.corpus.examples[index] for index in chosen):
            for change, alter in changes.items():
                found[change].append((example.label, *_labels(classifier, [alter(example.path)])))
    for change, pairs in found.items():
        right = np.mean([(given or "background") == truth for truth, given in pairs])
        wrong = Counter(given for truth, given in pairs if given != truth)
        print(f"{change}: {right:.1%} of {len(pairs)} right; wrong answers: {dict(wrong)}")


def read_speech(data: Path, seed: int) -> None:
    """Each synthetic voice is left out in turn. No fit has heard the four audiobook readers."""
    recipe = Recipe("emotion", data, seed)
    corpus, books = recipe.corpus, sorted(data.glob("vehicles/background/librispeech*"))
    for voice in np.unique(corpus.groups[~corpus.real]):
        classifier = recipe.fit(np.flatnonzero(corpus.groups != voice))
        name = corpus.examples[np.argmax(corpus.groups == voice)].group.rpartition("-")[2]
        own = sorted(data.glob(f"emotion-synthetic/*/{name}-*.wav"))
        print(name, dict(Counter(_labels(classifier, own))), end="; ")
        print("audiobooks", dict(Counter(_labels(classifier, books))), flush=True)


def _labels(classifier: Classifier, files: Iterable[Path | bytes]) -> list[str | None]:
    return [classifier.predict(file, Options(), DEFAULT_LIMITS)["label"] for file in files]


CASES = {
    "cards": cards,
    "untaught-birds": lambda data, seed: untaught("birdsong", data, seed),
    "untaught-leaves": lambda data, seed: untaught("mangrove", data, seed),
    "shortcuts": shortcuts,
    "read-speech": read_speech,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        print(f"\n## {name}", flush=True)
        CASES[name](arguments.data, arguments.seed)


if __name__ == "__main__":
    main()
