"""A data set after a first reading: bad files dropped, copies grouped, labels and groups coded."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.datasets.examples import SYNTHETIC, Dataset, Example
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.features.spectrum import magnitudes
from fieldsense.media.signals import Audio
from fieldsense.media.warnings import collect_warnings
from fieldsense.model.frontend import Frontend, Signal, is_featureless
from fieldsense.parallel.workers import Workers

FOLDS = 5
_MOST_SOURCE_FOLDS = 8
_FEWEST_SHARED_LABELS = 1 / 3
_FEW_FILES = 5
_MOST_PAIRS_NAMED = 5
_CELLS = 32
_NEAR_CORRELATION = 0.95
_BLOCK = 1024


@dataclass(frozen=True)
class Fingerprint:
    """Recognises copies of a signal: exact ones by a hash, re-encoded or resized ones by a thumbnail."""

    digest: str
    thumbnail: Floats
    extent: float
    """A recording's seconds, or a picture's shorter side in pixels."""

    @property
    def short_hash(self) -> int:
        return int(self.digest[:12], 16)


@dataclass(frozen=True, kw_only=True)
class Corpus:
    examples: list[Example]
    prints: list[Fingerprint]
    classes: tuple[str, ...]
    labels: Integers
    groups: Integers
    skipped: list[dict[str, str]]
    decoding_warnings: list[str]

    @property
    def everything(self) -> Integers:
        return np.arange(len(self.examples))

    @cached_property
    def real(self) -> Booleans:
        return np.array([example.source.casefold() != SYNTHETIC for example in self.examples], bool)

    @cached_property
    def source_folds(self) -> Integers:
        """Each example's fold when sources are left out; -1 for one of no source, which is never tested.

        A group stays whole, with the source of its first file. Sources count as none if they are no
        coarser than the groups, or if few labels come from more than one of them.
        """
        _, first, groups = np.unique(self.groups, return_index=True, return_inverse=True)
        sources = [self.examples[index].source.casefold() for index in first]
        named = sorted(set(sources) - {"", SYNTHETIC})
        if not 1 < len(named) < len(first):
            return np.full(len(groups), -1)
        count = len(named) if len(named) <= _MOST_SOURCE_FOLDS else FOLDS
        folds = {source: place % count for place, source in enumerate(named)}
        dealt = np.array([folds.get(source, -1) for source in sources])[groups]
        shared = np.mean(self.groups_per_class(self.everything, dealt) > 1)
        return dealt if shared >= _FEWEST_SHARED_LABELS else np.full(len(groups), -1)

    def groups_per_class(self, indices: Integers, groups: Integers | None = None) -> Integers:
        groups, indices = self.groups if groups is None else groups, indices[self.real[indices]]
        pairs = np.unique(np.column_stack([self.labels[indices], groups[indices]]), axis=0)
        return np.bincount(pairs[:, 0], minlength=len(self.classes))

    def testable(self, indices: Integers, groups: Integers | None = None) -> Booleans:
        """For each of these examples, whether its class can be on both sides of a split by `groups`."""
        return (self.groups_per_class(indices, groups)[self.labels[indices]] > 1) & self.real[indices]


def read_corpus(dataset: Dataset, frontend: Frontend, workers: Workers) -> Corpus:
    """Decode every file once. Those that cannot be used are listed in `skipped`, with the reason."""
    read = workers.map("reading files", partial(_read, frontend), dataset.examples)
    readings = [reading for reading, _ in read]
    pairs = list(zip(dataset.examples, readings, strict=True))
    examples = [example for example, reading in pairs if isinstance(reading, Fingerprint)]
    prints = [reading for reading in readings if isinstance(reading, Fingerprint)]
    skipped = [{"file": example.name, "reason": why} for example, why in pairs if isinstance(why, str)]
    if not examples:
        raise UsageError(f"none of the {len(skipped)} files can be used; {pairs[0][0].name}: {readings[0]}")
    classes = tuple(sorted({example.label for example in examples}))
    codes = {label: code for code, label in enumerate(classes)}
    return Corpus(
        examples=examples,
        prints=prints,
        classes=classes,
        labels=np.array([codes[example.label] for example in examples]),
        groups=_groups(examples, prints),
        skipped=skipped,
        decoding_warnings=_named_once(dataset.examples, [found for _, found in read]),
    )


def training_warnings(corpus: Corpus, dataset: Dataset) -> list[str]:
    warnings = dataset.warnings + [f"skipped {each['file']}: {each['reason']}" for each in corpus.skipped]
    warnings += corpus.decoding_warnings
    for lost in sorted({example.label for example in dataset.examples} - set(corpus.classes)):
        warnings.append(f"the class {lost!r} has no usable file, and is left out")
    files = Counter(example.label for example in corpus.examples)
    groups = dict(zip(corpus.classes, corpus.groups_per_class(corpus.everything), strict=True))
    if lone := [repr(label) for label in corpus.classes if groups[label] < 2]:
        warnings.append(
            f"too small to judge, with all files in one group: {', '.join(lone)}. "
            "Such a class is learnt, but left out of the accuracy"
        )
    if few := [repr(label) for label in corpus.classes if groups[label] > 1 and files[label] < _FEW_FILES]:
        warnings.append(f"too small to judge, with under {_FEW_FILES} files: {', '.join(few)}")
    return warnings + _copy_warnings(corpus)


def _read(frontend: Frontend, example: Example) -> tuple[Fingerprint | str, list[str]]:
    """The example's fingerprint or why it is skipped, and what its decoder warned of."""
    with collect_warnings() as found:
        try:
            signal = example.read(frontend)
        except (InputError, NotFoundError) as error:
            return without_folder(error, example), []
    if is_featureless(signal):
        return "it is silent" if frontend.input_kind == "audio" else "it is blank", []
    return fingerprint(signal), found


def without_folder(error: Exception, example: Example) -> str:
    """The error's message, fit for a card or a report."""
    return str(error).replace(str(example.path), example.path.name)


def _named_once(examples: list[Example], warnings: list[list[str]]) -> list[str]:
    names = defaultdict(list)
    for example, found in zip(examples, warnings, strict=True):
        for warning in found:
            names[warning].append(example.name)
    return [
        f"{first}{f' and {len(others)} more' if others else ''}: {warning}"
        for warning, (first, *others) in names.items()
    ]


def _groups(examples: list[Example], prints: list[Fingerprint]) -> Integers:
    """The given groups, joined wherever two of them hold the same signal."""
    _, given = np.unique([example.group for example in examples], return_inverse=True)
    _, first, signal = np.unique([each.digest for each in prints], return_index=True, return_inverse=True)
    links = coo_array((np.ones(len(given)), (given, given[first][signal])), shape=(given.max() + 1,) * 2)
    joined: Integers = connected_components(links, directed=False)[1][given]
    return joined


def _overlap(one: Example, other: Example) -> bool:
    return one.label in other.also or (one.path == other.path and type(one) is not Example)


def _copy_warnings(corpus: Corpus) -> list[str]:
    pairs = near_duplicates(corpus.prints)
    # Windows that are cut from one recording may overlap, and may hold several labels.
    pairs = pairs[[not _overlap(corpus.examples[a], corpus.examples[b]) for a, b in pairs]]
    other_label = np.diff(corpus.labels[pairs])[:, 0] != 0
    other_group = np.diff(corpus.groups[pairs])[:, 0] != 0
    warnings = []
    for crossing, consequence in (
        (other_label, "have different labels, so one label is probably wrong"),
        (other_group & ~other_label, "are in different groups, so the accuracy may be too high"),
    ):
        named = [f"{corpus.examples[a].name} and {corpus.examples[b].name}" for a, b in pairs[crossing]]
        if named:
            more = f"; and {len(named) - _MOST_PAIRS_NAMED} more" if len(named) > _MOST_PAIRS_NAMED else ""
            warnings.append(f"near-duplicates {consequence}: {'; '.join(named[:_MOST_PAIRS_NAMED])}{more}")
    return warnings


def fingerprint(signal: Signal) -> Fingerprint:
    if isinstance(signal, Audio):
        values = signal.samples
        padded = np.pad(values, (0, max(0, 512 - len(values))))
        # Only up to 4 kHz, which every codec and rate keeps.
        power = _shrunk(magnitudes(padded, n_fft=512, hop=512)[:, : 4000 * 512 // signal.rate] ** 2)
        cells = np.log(power + 1e-3 * power.mean() + 1e-20)
    else:
        values = signal.pixels if signal.present is None else signal.rgb()
        cells = _shrunk(signal.grey())
    # Only the fine detail: the broad shape is shared by a whole class.
    detail = (cells - ndimage.uniform_filter(cells, 3)).ravel()
    hasher = hashlib.sha256(str(values.shape).encode())
    hasher.update(np.ascontiguousarray(values).data)
    thumbnail = (detail / (np.linalg.norm(detail) + 1e-12)).astype(np.float32)
    return Fingerprint(
        hasher.hexdigest(),
        thumbnail,
        signal.duration_s if isinstance(signal, Audio) else min(values.shape[:2]),
    )


def near_duplicates(prints: list[Fingerprint]) -> Integers:
    """Pairs of indices, shape (pairs, 2): each signal with its closest earlier near-copy."""
    thumbnails = np.array([each.thumbnail for each in prints])
    pairs = []
    for start in range(0, len(prints), _BLOCK):
        earlier = np.tril(thumbnails[start : start + _BLOCK] @ thumbnails[: start + _BLOCK].T, start - 1)
        rows = np.flatnonzero(earlier.max(axis=1) > _NEAR_CORRELATION)
        pairs.append(np.column_stack([earlier[rows].argmax(axis=1), rows + start]))
    return np.concatenate(pairs)


def _shrunk(plane: Floats) -> Floats:
    for axis in (0, 1):
        edges = np.linspace(0, plane.shape[axis], _CELLS + 1).astype(int)
        counts = np.expand_dims(np.maximum(np.diff(edges), 1), 1 - axis)
        plane = np.add.reduceat(plane, edges[:-1], axis=axis) / counts
    return plane
