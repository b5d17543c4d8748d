"""The tables of docs/measurements/teaching.md: `python -m benchmarks.teaching DATA [CASE...]`."""

import argparse
import csv
import dataclasses
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, balanced_accuracy_score

import fieldsense
from fieldsense.classification.training.extraction import frontend_key
from fieldsense.classification.training.feature_cache import cached
from fieldsense.classification.training.fitting import fit_on
from fieldsense.classification.training.trainer import extract_dataset
from fieldsense.datasets.reading import read_dataset
from fieldsense.media.limits import DEFAULT_LIMITS
from fieldsense.model.file import stamped
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.teaching.index import example_vectors, index_file
from fieldsense.teaching.review import refit, review_order
from fieldsense.teaching.search import similarities
from fieldsense.training.plan import make_plan

SEEDS = range(3)
_LEAST_CLIPS = 10
_ANSWERS_AT_ONCE = 5


class Call(NamedTuple):
    start: float
    end: float
    species: str


class Soundscapes:
    """The clips' birds, and the vectors of all their windows."""

    def __init__(self, data: Path, model: str) -> None:
        self.model, self.paths = fieldsense.load(model), sorted((data / "soundscapes").glob("*.ogg"))
        self.calls = [
            [
                Call(float(row["Begin Time (s)"]), float(row["End Time (s)"]), row["Annotation"])
                for row in _rows(path.with_suffix(".selections.txt"), "\t")
                if row["Taxon"] == "bird"
            ]
            for path in self.paths
        ]
        counts = Counter(name for calls in self.calls for name in {call.species for call in calls})
        self.species = sorted(name for name, count in counts.items() if count >= _LEAST_CLIPS)
        indices = [index_file(self.model, path) for path in self.paths]
        self.clips = np.repeat(np.arange(len(indices)), [len(each.regions) for each in indices])
        self.vectors = np.concatenate([each.vectors for each in indices if len(each.vectors)])
        spans = np.concatenate([each.regions for each in indices])
        # For each window, the seconds that each species is heard in it.
        self.heard = np.zeros((len(spans), len(self.species)))
        for row, (start, end) in enumerate(spans):
            for call in self.calls[self.clips[row]]:
                if call.species in self.species:
                    self.heard[row, self.species.index(call.species)] += max(
                        0, min(end, call.end) - max(start, call.start)
                    )


def search(data: Path, model: str) -> Iterator[str]:
    sounds = Soundscapes(data, model)
    for kind in ("any call", "the longest call of a clip with no other bird"):
        hits = []
        for name in sounds.species:
            holds = np.array([any(call.species == name for call in calls) for calls in sounds.calls])
            alone = holds & [len({call.species for call in calls}) == 1 for calls in sounds.calls]
            choices, own = np.flatnonzero(holds if kind == "any call" or not alone.any() else alone), []
            for rng in map(np.random.default_rng, SEEDS):
                for clip in rng.choice(choices, 1):
                    calls = [call for call in sounds.calls[clip] if call.species == name]
                    call = (
                        calls[rng.integers(len(calls))]
                        if kind == "any call"
                        else max(calls, key=lambda c: c.end - c.start)
                    )
                    alike = similarities(
                        example_vectors(sounds.model, sounds.paths[clip], call[:2]), sounds.vectors
                    )
                    ranked = [
                        each for each in dict.fromkeys(sounds.clips[np.argsort(-alike)]) if each != clip
                    ]
                    own.append(holds[ranked[:10]].sum())
            hits.append(np.mean(own))
        yield f"from {kind}: {np.mean(hits):.1f} of the first ten other clips, over {len(hits)} species"


def review_sound(data: Path, model: str) -> Iterator[str]:
    sounds = Soundscapes(data, model)

    def task(rng: np.random.Generator) -> tuple:
        test = (rng.random(len(sounds.paths)) < 1 / 3)[sounds.clips]
        firsts = np.flatnonzero(np.diff(sounds.clips[test], prepend=-1))
        truth = np.maximum.reduceat(sounds.heard[test], firsts) > 0

        def measure(score: Callable) -> float:
            scores = np.maximum.reduceat(score(sounds.vectors[test]), firsts)
            return average_precision_score(truth[:, truth.any(axis=0)], scores[:, truth.any(axis=0)])

        return sounds.vectors[~test], sounds.heard[~test], sounds.clips[~test], measure

    yield _review_line("mean average precision", task)


def review_mangrove(data: Path) -> Iterator[str]:
    rows, shipped = _manifest(data / "mangrove"), fieldsense.load("mangrove")
    # The shipped model's scaling was fitted on these photos, so it is left out.
    model = Model("dinov2", shipped.card, dataclasses.replace(shipped.predictor, projection=None))
    vectors = np.array([windows[0].mean(axis=0) for windows in _features(model, rows)])
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]

    def task(rng: np.random.Generator) -> tuple:
        test = _test_side(rows, rng)

        def measure(score: Callable) -> float:
            return balanced_accuracy_score(labels[test], score(vectors[test]).argmax(axis=1))

        return vectors[~test], np.eye(labels.max() + 1)[labels[~test]], np.flatnonzero(~test), measure

    yield _review_line("balanced accuracy", task)


def _review_line(measure: str, task: Callable) -> str:
    figures = np.mean(
        [
            [*_review(*split, seed, 100, queue=True), *_review(*split, seed, 200, queue=False)]
            for seed in range(5)
            for split in [task(np.random.default_rng(seed))]
        ],
        axis=0,
    )
    return "{}: at the start {:.3f}; the queue at 100 {:.3f}; random at 100 {:.3f}, at 200 {:.3f}".format(
        measure, *figures[[0, 1, 3, 4]]
    )


def _review(vectors, truth, files, measure, seed: int, answers: int, *, queue: bool) -> Iterator[float]:
    """From one example of each label. An answer is one label: the suggested one, or else the clearest."""
    rng, labels = np.random.default_rng(seed), np.eye(truth.shape[1])
    given = {
        rng.choice(np.flatnonzero(own)): label
        for own, label in zip(truth.T, labels, strict=True)
        if own.any()
    }
    for done in range(0, answers + 1, _ANSWERS_AT_ONCE):
        judged = list(given)
        score, _ = refit(vectors[judged], np.array(list(given.values())), np.zeros(len(given), int))
        if done % 100 == 0:
            yield measure(score)
        free = np.setdiff1d(np.arange(len(vectors)), judged)
        scores = score(vectors[free])
        if queue:
            asked = review_order(
                vectors[free], scores, vectors[judged], top=_ANSWERS_AT_ONCE, groups=files[free]
            )
        else:
            asked = rng.permutation(len(free))[:_ANSWERS_AT_ONCE]
        for row, suggested in zip(free[asked], scores[asked].argmax(axis=1), strict=True):
            given[row] = (
                labels[suggested if truth[row, suggested] else truth[row].argmax()] * truth[row].any()
            )


def add_mangrove(data: Path, step: int = 1) -> Iterator[str]:
    """Each species in turn is left out, with a split of its own, and then added from 15 photos."""
    rows, figures = _manifest(data / "mangrove"), []
    for seed, label in enumerate(sorted({row["label"] for row in rows})[::step]):
        rng = np.random.default_rng(seed)
        test, new = _test_side(rows, rng), np.array([row["label"] == label for row in rows])
        base = _fitted("mangrove", rows[~test & ~new])
        model = _train("mangrove", rng.permutation(rows[~test & new])[:15], start_from=base)
        (learnt,) = _recalls(model, rows[test & new])
        figures.append([learnt, *(_recalls(each, rows[test & ~new]).mean() for each in (base, model))])
        yield "{}: {:.1%}; the others from {:.1%} to {:.1%}".format(label, *figures[-1])
    yield "mean: {:.1%}; the others from {:.1%} to {:.1%}".format(*np.mean(figures, axis=0))


def add_site(data: Path) -> Iterator[str]:
    """A model of leaves on paper gains three field photos of each species that has them."""
    rows, figures = _manifest(data / "mangrove"), []
    field = np.array([row["setting"] == "field" for row in rows])
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        test = _test_side(rows, rng)
        base, offered = _fitted("mangrove", rows[~test & ~field]), rng.permutation(rows[~test & field])
        added = [
            row
            for label in base.card["labels"]
            for row in [each for each in offered if each["label"] == label][:3]
        ]
        model = _train("mangrove", added, start_from=base)
        known = np.array([row["label"] in base.card["labels"] for row in rows])
        figures.append(
            [
                _recalls(each, rows[test & side & known]).mean()
                for side in (field, ~field)
                for each in (base, model)
            ]
        )
    yield "in the field from {:.1%} to {:.1%}; on paper from {:.1%} to {:.1%}".format(
        *np.mean(figures, axis=0)
    )


def add_bird(data: Path) -> Iterator[str]:
    """Every fourth species is left out, and each is then added on its own."""
    rows, figures, rng = _manifest(data / "birdsong"), [], np.random.default_rng(0)
    labels, test = np.array([row["label"] for row in rows]), _test_side(rows, rng)
    left_out = np.unique(labels)[::4]
    base = _train("birdsong", rows[~test & ~np.isin(labels, left_out)])
    old = rows[test & ~np.isin(labels, left_out)]
    for label in left_out:
        model = _train("birdsong", rows[~test & (labels == label)], start_from=base)
        own = rows[test & (labels == label)]
        recalls = [_recalls(model, own)[0], _recalls(base, old).mean(), _recalls(model, old).mean()]
        figures.append(
            [
                *recalls,
                _detected(model, own, label),
                _detected(model, old, label),
                _detected(base, old),
                _detected(model, old),
            ]
        )
    yield (
        "named: {:.1%}; the others from {:.1%} to {:.1%}. Detected in {:.1%} of its clips and {:.1%} of the "
        "others'; the others from {:.1%} to {:.1%}"
    ).format(*np.mean(figures, axis=0))


def _rows(path: Path, separator: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def _manifest(folder: Path) -> np.ndarray:
    return np.array(
        [{**row, "path": str(folder.resolve() / row["path"])} for row in _rows(folder / "manifest.csv")]
    )


def _test_side(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A third of each label's groups."""
    labels, groups = (np.array([row[name] for row in rows]) for name in ("label", "group"))
    own = (rng.permutation(np.unique(groups[labels == label])) for label in np.unique(labels))
    return np.isin(groups, np.concatenate([each[: max(1, len(each) // 3)] for each in own]))


def _with_manifest(rows: Sequence[dict[str, str]], use: Callable):
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "manifest.csv")).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["path", "label", "group"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        return use(path)


def _train(domain: str, rows: Sequence[dict[str, str]], **options) -> Model:
    return _with_manifest(rows, partial(fieldsense.train, domain, **options))


def _fitted(domain: str, rows: np.ndarray) -> Model:
    """The model that `train` gives, without the five more fits behind its card's figures."""
    plan = make_plan(domain)
    extracted = extract_dataset(plan, _with_manifest(rows, read_dataset), Workers())
    classifier, fit, _ = fit_on(extracted, extracted.corpus.everything, plan.method, plan.seed)
    card = {
        **plan.card(),
        "labels": list(classifier.labels),
        "parameters": fit.parameters,
        "limits": [],
        "licence": "",
    }
    return Model(domain, stamped(card, classifier), classifier)


def _features(model: Model, rows: Sequence[dict[str, str]]) -> list[list[np.ndarray]]:
    frontend = model.predictor.frontend
    key = frontend_key(frontend)
    return [
        cached(
            f"{key} {row['path']}", lambda row=row: list(frontend.extract_file(row["path"], DEFAULT_LIMITS))
        )
        for row in rows
    ]


def _recalls(model: Model, rows: np.ndarray) -> np.ndarray:
    """For each label, the share of its files that a user is told the truth about. A refusal is wrong."""
    predictions, labels = (
        map(model.predictor.classify, _features(model, rows)),
        np.array([row["label"] for row in rows]),
    )
    told = [
        each and each.familiar and model.card["labels"][each.probabilities.argmax()] for each in predictions
    ]
    right = np.array([name == label for name, label in zip(told, labels, strict=True)])
    return np.array([right[labels == label].mean() for label in np.unique(labels)])


def _detected(model: Model, rows: np.ndarray, label: str | None = None) -> float:
    """The share of the clips in which the detector hears `label`, or else their own."""
    detector = model.predictor.detector
    thresholds, found = detector.thresholds_at(), []
    for row, windows in zip(rows, _features(model, rows), strict=True):
        column = detector.labels.index(label or row["label"])
        found.append(any(detector.confidences(each)[column] >= thresholds[column] for each in windows))
    return np.mean(found)


CASES = {
    "search": partial(search, model="birdsong"),
    "search-birdnet": partial(search, model="birdnet"),
    "review": partial(review_sound, model="birdsong"),
    "review-birdnet": partial(review_sound, model="birdnet"),
    "review-mangrove": review_mangrove,
    "add-mangrove": add_mangrove,
    "add-mangrove-3": partial(add_mangrove, step=3),
    "add-site": add_site,
    "add-bird": add_bird,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments = parser.parse_args()
    for case in arguments.cases:
        for line in CASES[case](arguments.data):
            print(f"{case}: {line}", flush=True)
