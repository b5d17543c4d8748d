"""Cross-validation by group, with everything fitted inside each fold."""

import warnings
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.extraction import CorpusFeatures
from fieldsense.classification.training.outcomes import Outcome, outcome_of

FOLDS = 5

Split: TypeAlias = tuple[Integers, Integers]


def group_folds(corpus: Corpus, seed: int) -> list[Split]:
    """Training and test indices. A class of one group is always trained on, and never tested."""
    judged = np.flatnonzero(corpus.judgeable(corpus.everything))
    labels, groups = corpus.labels[judged], corpus.groups[judged]
    if not len(judged):
        return []
    count = min(FOLDS, len(np.unique(groups)), np.bincount(labels).max())
    with warnings.catch_warnings():
        # Small classes have been named already.
        warnings.simplefilter("ignore", UserWarning)
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        tests = [judged[test] for _, test in splitter.split(labels, labels, groups)]
    splits = [
        (np.flatnonzero(~np.isin(corpus.groups, corpus.groups[test])), test) for test in tests if len(test)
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
    return [
        outcome_of(classifier, windows, corpus.examples[i].name, corpus.labels[i], corpus.groups[i])
        for i, windows in samples
    ]
