"""Folds by group and by source, and what a classifier says about the files that it had not seen."""

import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import FOLDS, Corpus
from fieldsense.classification.training.extraction import CorpusFeatures
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of

_OF_EACH_SOURCE = (
    "files",
    "reply_accuracy",
    "balanced_reply_accuracy",
    "per_class",
    "mean_confidence",
    "answered_accuracy",
    "unknown_rate",
)
_MOST_SOURCES_LISTED = 20

Split: TypeAlias = tuple[Integers, Integers]


def group_folds(corpus: Corpus, seed: int) -> list[Split]:
    """Training and test indices. A class of one group is always trained on, and never tested."""
    testable = np.flatnonzero(corpus.testable(corpus.everything))
    labels, groups = corpus.labels[testable], corpus.groups[testable]
    if not len(testable):
        return []
    count = min(FOLDS, len(np.unique(groups)), np.bincount(labels).max())
    with warnings.catch_warnings():
        # Small classes have been named already.
        warnings.simplefilter("ignore", UserWarning)
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        tests = [testable[test] for _, test in splitter.split(labels, labels, groups)]
    splits = [
        (np.flatnonzero(~np.isin(corpus.groups, corpus.groups[test])), test) for test in tests if len(test)
    ]
    return [(train, test) for train, test in splits if len(np.unique(corpus.labels[train])) > 1]


def source_folds(corpus: Corpus) -> list[Split]:
    """Likewise with whole sources left out. A class that only one source has cannot be tested so."""
    folds, testable = corpus.source_folds, corpus.testable(corpus.everything, corpus.source_folds)
    splits = [
        (np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) & testable))
        for fold in np.unique(folds[testable & (folds >= 0)])
    ]
    return [(train, test) for train, test in splits if len(np.unique(corpus.labels[train])) > 1]


def outcomes_on(classifier: Classifier, extracted: CorpusFeatures, indices: Integers) -> list[Outcome]:
    """What the classifier says about these examples, each pooled as `predict` pools it."""
    windows = extracted.for_testing(classifier.frontend, indices)
    return outcomes_of(classifier, extracted.corpus, zip(indices, windows, strict=True))


def outcomes_of(
    classifier: Classifier, corpus: Corpus, samples: Iterable[tuple[int, list[Floats]]]
) -> list[Outcome]:
    """Likewise for samples, each the index of an example and the rows of its windows."""
    return [outcome_of(classifier, windows, corpus.examples[i], corpus.groups[i]) for i, windows in samples]


def joined(corpus: Corpus, tested: list[list[Outcome]]) -> Outcomes | None:
    """None where no figure would be about telling labels apart."""
    outcomes = Outcomes.of(corpus.classes, [each for fold in tested for each in fold]) if tested else None
    return outcomes if outcomes and outcomes.tests_a_choice() else None


def source_figures(corpus: Corpus, folds: list[Split], tested: list[list[Outcome]]) -> dict[str, Any] | None:
    """The figures over all these folds, and those of the largest sources one by one."""
    if not (outcomes := joined(corpus, tested)):
        return None
    sources = np.array([corpus.examples[index].source for _, test in folds for index in test])
    flat = [each for fold in tested for each in fold]
    each_source = {}
    for source, _ in Counter(sources.tolist()).most_common(_MOST_SOURCES_LISTED):
        own = Outcomes.of(corpus.classes, [flat[place] for place in np.flatnonzero(sources == source)])
        each_source[source] = {key: value for key, value in own.figures().items() if key in _OF_EACH_SOURCE}
        each_source[source]["answers"] = own.answers()
    method = "whole sources left out in turn, with everything fitted without them"
    return {"method": method, **outcomes.figures(), "sources": each_source}
