"""Train a classifier: measure it on unseen groups, then fit it on everything."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import Corpus, read_corpus, training_warnings
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.classification.training.feature_cache import trim_cache
from fieldsense.classification.training.fitting import Fitted, fit_on
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.datasets.examples import Dataset
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.model.card import Card, Credit
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import Plan
from fieldsense.tuners.method import check_pattern_length

FOLDS = 5

Split: TypeAlias = tuple[Integers, Integers]


class TrainedClassifier(NamedTuple):
    fitted: Fitted
    outcomes: Outcomes | None
    card: Card


def check_against_data(plan: Plan, dataset: Dataset) -> None:
    """Refuse what these labels rule out, from the first usable file and before the rest are read."""
    features = plan.domain.features[plan.features]
    if plan.method.learner != "synergetic" or features.extractor.learns:
        return
    frontend = frontend_of(features)
    for example in dataset.examples:
        with contextlib.suppress(InputError, NotFoundError):
            if windows := frontend.extract(example.read(frontend)):
                check_pattern_length(windows[0].shape[1], len({each.label for each in dataset.examples}))
                return


def describe_dataset(plan: Plan, dataset: Dataset, workers: Workers) -> CorpusFeatures:
    """Read and check every file. Features are then extracted as they are asked for."""
    features = plan.domain.features[plan.features]
    features.extractor.prepare()
    check_against_data(plan, dataset)
    corpus = read_corpus(dataset, frontend_of(features), workers)
    if len(corpus.classes) < 2:
        raise UsageError(
            f"training needs usable files of two labels or more, and found only {corpus.classes[0]!r}"
        )
    return CorpusFeatures(corpus, features, seed=plan.seed, workers=workers)


def train_classifier(plan: Plan, dataset: Dataset, workers: Workers) -> TrainedClassifier:
    """The classifier fitted on everything, its folds' held-out outcomes, and its card."""
    extracted = describe_dataset(plan, dataset, workers)
    corpus = extracted.corpus
    folds = group_folds(corpus, plan.seed)
    stage, fits = "tuning and testing", len(folds) + 1
    tested: list[Outcome] = []
    for done, (train, test) in enumerate(folds):
        workers.progress(stage, done, fits)
        tested += outcomes_on(fit_on(extracted, train, plan.method, plan.seed).classifier, extracted, test)
    workers.progress(stage, len(folds), fits)
    fitted = fit_on(extracted, corpus.everything, plan.method, plan.seed)
    workers.progress(stage, fits, fits)
    trim_cache()

    outcomes = Outcomes.of(corpus.classes, tested) if tested else None
    method = f"{len(folds)}-fold by {dataset.grouped_by}, with everything fitted inside each fold"
    card: Card = {
        "labels": list(corpus.classes),
        "parameters": fitted.fit.parameters,
        "data": {
            "files": len(corpus.examples),
            "groups": len(np.unique(corpus.groups)),
            "files_per_label": dict(sorted(Counter(example.label for example in corpus.examples).items())),
            "skipped": corpus.skipped,
            "likely_mislabelled": outcomes.suspects() if outcomes else [],
        },
        "held_out": {"method": method, **outcomes.figures()} if outcomes else None,
        "warnings": training_warnings(corpus, dataset),
        "limits": [f"It has seen only its {len(corpus.classes)} labels, and cannot name anything else."],
        "licence": _licence(dataset.credits),
        "credits": dataset.credits,
    }
    if fitted.classifier.input_kind == "image":
        card["data"]["picture_side"] = int(np.median([each.extent for each in corpus.prints]))
    return TrainedClassifier(fitted, outcomes, card)


def _licence(credits: list[Credit]) -> str:
    licences = sorted({credit["licence"] for credit in credits})
    return (
        f"Its training data: {'; '.join(licences)}." if licences else "Its training data states no licence."
    )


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
