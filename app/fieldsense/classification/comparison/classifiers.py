"""Compare classifiers: read the files once for each set of features, and give every row the same folds."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fieldsense.classification.comparison import splits
from fieldsense.classification.comparison.folds import Exam, Fold, Rules
from fieldsense.classification.comparison.scoring import Marks, Probe, entry_of, findings_of, sit
from fieldsense.classification.training.corpus import Corpus, read_corpus, training_warnings
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.classification.training.feature_cache import trim_cache
from fieldsense.classification.training.trainer import check_against_data
from fieldsense.classification.training.validation import Split, group_folds
from fieldsense.datasets.examples import Dataset
from fieldsense.errors import UnavailableError, UsageError
from fieldsense.features.feature_set import FeatureSet
from fieldsense.parallel.workers import Workers
from fieldsense.training.comparison.results import ComparisonResult
from fieldsense.training.comparison.study import Contender, Study

_PROBED_FILES = 4


def compare_classifiers(study: Study, dataset: Dataset, workers: Workers) -> ComparisonResult:
    result = ComparisonResult(study=study)
    features = _available(study, dataset, result)
    if not features:
        return result
    read = [read_corpus(dataset, frontend_of(each), workers) for each in features.values()]
    corpora = splits.in_common(read)
    warnings = (warning for corpus in read for warning in training_warnings(corpus, dataset))
    result.warnings += dict.fromkeys(warnings)
    if len(corpora[0].classes) < 2:
        raise UsageError("a comparison needs usable files of two labels or more")
    counts = _class_counts(study, len(corpora[0].classes))
    corpora = [_files_needed(study, corpus, counts[-1]) for corpus in corpora]
    corpus = corpora[0]
    folds, result.method = _folds(study, corpus, dataset)

    contest = _Contest(result, corpus, counts, folds, workers)
    for (name, feature_set), own in zip(features.items(), corpora, strict=True):
        # The papers know no groups, in tuning either.
        own = dataclasses.replace(own, groups=own.everything) if study.optimistic else own
        contest.run(name, CorpusFeatures(own, feature_set, seed=study.seed, workers=workers))
    trim_cache()
    contest.conclude()
    return result


class _Contest:
    """Collects the marks of every contender, seed, fold and number of classes."""

    def __init__(
        self,
        result: ComparisonResult,
        corpus: Corpus,
        counts: list[int],
        folds: list[Split],
        workers: Workers,
    ) -> None:
        self._result, self._study, self._corpus = result, result.study, corpus
        self._counts, self._folds, self._workers = counts, folds, workers
        self._marks: dict[tuple[int, Contender], dict[int, list[Marks]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def run(self, features: str, described: CorpusFeatures) -> None:
        contenders = [
            each
            for each in self._study.contenders
            if each.features == features and each not in self._result.skipped
        ]
        entries = [(each, seed) for each in contenders for seed in each.seeds]
        stage, total = f"comparing on {features}", len(self._folds) * len(self._counts) * len(entries)
        comparison = self._study.domain.comparison
        split = comparison.split if self._study.optimistic else None
        done = 0
        for number, (train, test) in enumerate(self._folds):
            self._workers.progress(stage, done, total)
            fold = Fold(
                described, (train, test), Rules(split, comparison.max_rows, (self._study.seed, number))
            )
            probed = test[:: -(-len(test) // _PROBED_FILES)]
            probe = Probe.of(fold.frontend, [self._corpus.examples[file] for file in probed])
            for count in self._counts:
                exam = fold.exam(splits.commonest(self._corpus, count))
                for _ in self._sittings(exam, count, probe, entries) if exam else entries:
                    done += 1
                    self._workers.progress(stage, done, total)

    def _sittings(
        self, exam: Exam, count: int, probe: Probe, entries: list[tuple[Contender, int]]
    ) -> Iterator[None]:
        def attempt(entry: tuple[Contender, int]) -> Marks | str:
            contender, seed = entry
            first = seed == self._study.seed and seed not in self._marks.get((count, contender), {})
            sampled = first and self._is_detailed(contender, count)
            try:
                return sit(exam, self._corpus, probe, contender.method, seed, sampled=sampled)
            except UsageError as error:
                return str(error)

        for (contender, seed), marks in zip(entries, self._workers.pool.run(attempt, entries), strict=True):
            if isinstance(marks, str):
                self._result.skipped[contender] = marks
            else:
                self._marks[count, contender][seed].append(marks)
            yield

    def conclude(self) -> None:
        classes = self._corpus.classes
        for count in self._counts:
            for contender in self._study.contenders:
                by_seed = list(self._marks[count, contender].values())
                if by_seed and contender not in self._result.skipped:
                    self._result.entries.append(entry_of(contender, count, classes, by_seed))
                    if self._is_detailed(contender, count):
                        self._result.findings[contender.role] = findings_of(classes, by_seed[0])

    def _is_detailed(self, contender: Contender, count: int) -> bool:
        return contender.role != "baseline" and count == self._counts[-1]


def _available(study: Study, dataset: Dataset, result: ComparisonResult) -> dict[str, FeatureSet]:
    """The features of the rows that can run. Those of `best` come first, so that the folds are `train`'s."""
    available = {}
    for contender in sorted(study.contenders, key=lambda each: each.role != "best"):
        features = study.domain.features[contender.features]
        assert features is not None
        try:
            features.extractor.prepare()
            check_against_data(study.plan(contender), dataset)
            available[contender.features] = features
        except (UnavailableError, UsageError) as error:
            result.skipped[contender] = str(error)
    return available


def _class_counts(study: Study, classes: int) -> list[int]:
    if asked := study.class_counts:
        if max(asked) > classes:
            raise UsageError(f"cannot compare on {max(asked)} classes: the data has {classes}")
        return sorted(set(asked))
    declared = study.domain.comparison.class_counts
    most = min(classes, max(declared)) if declared and study.optimistic else classes
    return [*(count for count in declared if count < most), most]


def _files_needed(study: Study, corpus: Corpus, classes: int) -> Corpus:
    corpus = splits.narrowed(corpus, np.flatnonzero(splits.commonest(corpus, classes)))
    split = study.domain.comparison.split
    if study.optimistic and split.kind == "copies":
        return splits.narrowed(
            corpus, splits.prototypes(corpus, split.repeats, np.random.default_rng(study.seed))
        )
    return corpus


def _folds(study: Study, corpus: Corpus, dataset: Dataset) -> tuple[list[Split], str]:
    """The folds, and the same in words."""
    split = study.domain.comparison.split
    if study.optimistic:
        folds = splits.paper_folds(corpus, split, np.random.default_rng(study.seed))
        shares = f"{1 - split.test_share:.0%} to {split.test_share:.0%} at random"
        pieces = f"up to {split.size:,} {split.kind} of all the files split {shares} (whole files for best)"
        method = {
            "files": f"files dealt into {len(folds)} folds at random",
            "voice": f"{'each speaker alone, with ' if splits.voices(corpus) else ''}files split {shares}",
            "copies": f"one picture of each class learnt, and {split.size} altered copies of them tested",
        }.get(split.kind, pieces) + (f", {split.repeats} times over" if split.repeats > 1 else "")
    else:
        folds = group_folds(corpus, study.seed)
        method = f"{len(folds)}-fold by {dataset.grouped_by}, with everything fitted inside each fold"
    folds = [(train, test) for train, test in folds if len(test) and len(set(corpus.labels[train])) > 1]
    if not folds:
        raise UsageError("there is nothing to hold out: a comparison needs two or more groups of each label")
    return folds, method
