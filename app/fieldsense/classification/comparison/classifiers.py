"""Compare classifiers: read the files once for each set of features, and give every row the same folds."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np

from fieldsense.classification.comparison import splits
from fieldsense.classification.comparison.folds import Fold, FoldSettings, FoldTask
from fieldsense.classification.comparison.scoring import (
    FoldScores,
    TimingFiles,
    findings_of,
    fit_and_score,
    scored_row,
)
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

_TIMED_FILES = 4

_Run: TypeAlias = tuple[Contender, int]
"""A method and a seed."""
_Scores: TypeAlias = dict[tuple[int, Contender], dict[int, list[FoldScores]]]
"""By the number of classes and the method, then by seed, fold by fold."""


def compare_classifiers(study: Study, dataset: Dataset, workers: Workers) -> ComparisonResult:
    """A row for each method of the study and each number of classes. Those that cannot run are named."""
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

    scores: _Scores = defaultdict(lambda: defaultdict(list))
    for (name, feature_set), own in zip(features.items(), corpora, strict=True):
        # The papers know no groups, in tuning either.
        own = dataclasses.replace(own, groups=own.everything) if study.optimistic else own
        extracted = CorpusFeatures(own, feature_set, seed=study.seed, workers=workers)
        runs = [
            (each, seed)
            for each in study.contenders
            if each.features == name and each not in result.skipped
            for seed in each.seeds
        ]
        stage, total = f"comparing on {name}", len(folds) * len(counts) * len(runs)
        workers.progress(stage, 0, total)
        for done, (count, (contender, seed), found) in enumerate(
            _run_folds(study, extracted, folds, counts, runs, workers), 1
        ):
            if isinstance(found, str):
                result.skipped[contender] = found
            elif found:
                scores[count, contender][seed].append(found)
            workers.progress(stage, done, total)
    trim_cache()
    for count, contender in product(counts, study.contenders):
        if (by_seed := list(scores[count, contender].values())) and contender not in result.skipped:
            result.entries.append(scored_row(contender, count, corpus.classes, by_seed))
            if contender.role != "baseline" and count == counts[-1]:
                result.findings[contender.role] = findings_of(corpus.classes, by_seed[0])
    return result


def _run_folds(
    study: Study,
    extracted: CorpusFeatures,
    folds: list[Split],
    counts: list[int],
    runs: list[_Run],
    workers: Workers,
) -> Iterator[tuple[int, _Run, FoldScores | str | None]]:
    """By fold, number of classes and run: its scores, why it failed, or None if nothing is tested."""
    corpus, comparison = extracted.corpus, study.domain.comparison
    split = comparison.split if study.optimistic else None

    def attempt(
        task: FoldTask | None, timing: TimingFiles, first: bool, run: _Run
    ) -> FoldScores | str | None:
        contender, seed = run
        sampled = first and seed == study.seed and contender.role != "baseline"
        try:
            return task and fit_and_score(task, corpus, timing, contender.method, seed, sampled=sampled)
        except UsageError as error:
            return str(error)

    for number, (train, test) in enumerate(folds):
        fold = Fold(extracted, (train, test), FoldSettings(split, comparison.max_rows, (study.seed, number)))
        timed = test[:: -(-len(test) // _TIMED_FILES)]
        timing = TimingFiles.of(fold.frontend, [corpus.examples[file] for file in timed])
        for count in counts:
            work = partial(
                attempt,
                fold.task(splits.commonest(corpus, count)),
                timing,
                number == 0 and count == counts[-1],
            )
            for run, found in zip(runs, workers.pool.run(work, runs), strict=True):
                yield count, run, found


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
