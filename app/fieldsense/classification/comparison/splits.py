"""The files of a comparison, their folds under each protocol, and the mangrove paper's test pictures."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.validation import Split
from fieldsense.domains.declaration import PaperSplit
from fieldsense.media.signals import Picture


def narrowed(corpus: Corpus, indices: Integers) -> Corpus:
    """Only these files, and only their classes."""
    present, labels = np.unique(corpus.labels[indices], return_inverse=True)
    return dataclasses.replace(
        corpus,
        examples=[corpus.examples[index] for index in indices],
        prints=[corpus.prints[index] for index in indices],
        classes=tuple(corpus.classes[code] for code in present),
        labels=labels,
        groups=corpus.groups[indices],
    )


def in_common(corpora: Sequence[Corpus]) -> list[Corpus]:
    """Readings of one data set, each cut to the files that all could use, and with the first one's groups."""
    shared = set.intersection(*({id(example) for example in corpus.examples} for corpus in corpora))
    cut = [
        narrowed(corpus, np.flatnonzero([id(example) in shared for example in corpus.examples]))
        for corpus in corpora
    ]
    return [dataclasses.replace(corpus, groups=cut[0].groups) for corpus in cut]


def commonest(corpus: Corpus, count: int) -> Booleans:
    """For each file, whether its class is among the `count` that have most groups."""
    ranked = np.argsort(-corpus.groups_per_class(corpus.everything), kind="stable")
    return np.isin(corpus.labels, ranked[:count])


def prototypes(corpus: Corpus, count: int, rng: np.random.Generator) -> Integers:
    """Up to `count` files of each class, at random."""
    members = (np.flatnonzero(corpus.labels == code) for code in range(len(corpus.classes)))
    return np.sort(np.concatenate([rng.permutation(files)[:count] for files in members]))


def paper_folds(corpus: Corpus, split: PaperSplit, rng: np.random.Generator) -> list[Split]:
    """Folds of files that pay no heed to groups. Features that have frames or tiles split those instead."""
    labels, files = corpus.labels, corpus.everything
    if split.kind == "copies":
        members = [files[labels == code] for code in range(len(corpus.classes))]
        drawn = [np.array([own[turn % len(own)] for own in members]) for turn in range(split.repeats)]
        return [(each, each) for each in drawn]
    if split.kind == "files":
        count = round(1 / split.test_share)
        folds = _places(labels, rng) % count
        return [(files[folds != fold], files[folds == fold]) for fold in range(count)]
    pools = (voices(corpus) if split.kind == "voice" else []) or [files]
    splits = []
    for pool in pools * split.repeats:
        tested = at_random(labels[pool], split.test_share, rng)
        splits.append((pool[~tested], pool[tested]))
    return splits


def voices(corpus: Corpus) -> list[Integers]:
    """Each group's files, of the classes that it has twice or more. A group needs two such classes."""
    found: list[Integers] = []
    for group in np.unique(corpus.groups):
        files = np.flatnonzero(corpus.groups == group)
        repeated = np.bincount(corpus.labels[files]) > 1
        if repeated.sum() > 1:
            found.append(files[repeated[corpus.labels[files]]])
    return found


def at_random(labels: Integers, share: float, rng: np.random.Generator) -> Booleans:
    """That share of each class, as nearly as its size allows."""
    places = _places(labels, rng)
    return np.asarray(np.floor((places + 1) * share + 1e-9) > np.floor(places * share + 1e-9))


def _places(labels: Integers, rng: np.random.Generator) -> Integers:
    """Each one's place in a line that goes class by class, and at random within a class."""
    return np.lexsort((rng.random(len(labels)), labels)).argsort()


def altered(picture: Picture, rng: np.random.Generator) -> Picture:
    """One or two of the four changes. The paper gives no strengths."""
    pixels = picture.rgb()
    changes = (_turned, _scaled, _cropped, _noisy)
    for index in np.sort(rng.choice(len(changes), rng.integers(1, 3), replace=False)):
        pixels = changes[index](pixels, rng)
    return Picture(pixels)


def _turned(pixels: Floats, rng: np.random.Generator) -> Floats:
    angle = np.radians(rng.uniform(5, 45) * rng.choice([-1, 1]))
    return _warped(pixels, np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]))


def _scaled(pixels: Floats, rng: np.random.Generator) -> Floats:
    return _warped(pixels, np.eye(2) * rng.uniform(1.1, 1.4) ** rng.choice([-1, 1]))


def _cropped(pixels: Floats, rng: np.random.Generator) -> Floats:
    """A strip along one side is lost."""
    cropped = pixels.copy()
    view = np.rot90(cropped, int(rng.integers(4)))
    view[: round(len(view) * rng.uniform(0.1, 0.4))] = pixels.mean(axis=(0, 1))
    return cropped


def _noisy(pixels: Floats, rng: np.random.Generator) -> Floats:
    noise = rng.normal(0, rng.uniform(0.05, 0.2), (*pixels.shape[:2], 1))
    return np.asarray(np.clip(pixels + noise, 0, 1), np.float32)


def _warped(pixels: Floats, matrix: Floats) -> Floats:
    centre = (np.array(pixels.shape[:2]) - 1) / 2
    planes = [
        ndimage.affine_transform(plane, matrix, centre - matrix @ centre, order=1, mode="nearest")
        for plane in np.moveaxis(pixels, 2, 0)
    ]
    return np.stack(planes, axis=2)
