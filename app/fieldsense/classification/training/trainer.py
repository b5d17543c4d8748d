"""Train a classifier: measure it on unseen groups, then fit it on everything."""

import contextlib
import dataclasses
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import FOLDS, Corpus, read_corpus, training_warnings
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.classification.training.feature_cache import trim_cache
from fieldsense.classification.training.fitting import Fitted, fit_on
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.datasets.examples import UNTAUGHT, Dataset
from fieldsense.detection.training import train_detector
from fieldsense.detection.training.metrics import DetectionFigures
from fieldsense.domains.declaration import Domain
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.model.background import BACKGROUND
from fieldsense.model.card import Card, Credit
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import Plan
from fieldsense.tuners.method import check_pattern_length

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
    corpus = read_corpus(_taught(dataset), frontend_of(features), workers)
    if len(corpus.classes) < 2:
        raise UsageError(
            f"training needs usable files of two labels or more, and found only {corpus.classes[0]!r}"
        )
    others = [example for example in dataset.examples if example.label.casefold() == UNTAUGHT]
    untaught = read_corpus(Dataset(examples=others), frontend_of(features), workers) if others else None
    return CorpusFeatures(corpus, features, seed=plan.seed, workers=workers, untaught=untaught)


def _taught(dataset: Dataset) -> Dataset:
    if not (examples := [example for example in dataset.examples if example.label.casefold() != UNTAUGHT]):
        raise UsageError(f"training needs files of two labels or more, besides those labelled {UNTAUGHT!r}")
    return dataclasses.replace(dataset, examples=examples)


def train_classifier(
    plan: Plan, dataset: Dataset, workers: Workers, precision: float = 0.9
) -> TrainedClassifier:
    """The classifier fitted on everything, its folds' held-out outcomes, and its card."""
    extracted = describe_dataset(plan, dataset, workers)
    corpus = extracted.corpus
    folds, by_source = group_folds(corpus, plan.seed), source_folds(corpus)
    stage, fits = "tuning and testing", len(folds) + len(by_source) + 1
    tested = []
    for done, (train, test) in enumerate(folds + by_source):
        workers.progress(stage, done, fits)
        tested.append(
            outcomes_on(fit_on(extracted, train, plan.method, plan.seed).classifier, extracted, test)
        )
    workers.progress(stage, fits - 1, fits)
    fitted = fit_on(extracted, corpus.everything, plan.method, plan.seed)
    workers.progress(stage, fits, fits)

    outcomes, held_out = _joined(corpus, tested[: len(folds)]), None
    found = training_warnings(corpus, _taught(dataset))
    if extracted.untaught:
        found += [f"skipped {each['file']}: {each['reason']}" for each in extracted.untaught.skipped]
    if outcomes:
        method = f"{len(folds)}-fold by {dataset.grouped_by}, with everything fitted inside each fold"
        held_out = {"method": method, **outcomes.figures()}
        if figures := _source_figures(corpus, by_source, tested[len(folds) :]):
            held_out["by_source"] = figures
        if not outcomes.beats_guessing():
            fitted, warning = _without_confidence(fitted, outcomes)
            found.insert(0, warning)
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
        "held_out": held_out,
        "warnings": found,
        "limits": [f"It has seen only its {len(corpus.classes)} labels, and cannot name anything else."],
        "licence": _licence(dataset.credits),
        "credits": dataset.credits,
    }
    if fitted.classifier.input_kind == "image":
        card["data"]["picture_side"] = int(np.median([each.extent for each in corpus.prints]))
    if dataset.pixel_size_m:
        card["data"]["pixel_size_m"] = dataset.pixel_size_m
    classifier = dataclasses.replace(fitted.classifier, scope=_scope(plan.domain))
    if classifier.input_kind == "audio" and not classifier.speech:
        classifier, detection = with_detector(
            classifier, extracted, corpus.everything, plan.seed, workers, precision
        )
        card["detection"] = dict(detection)
    trim_cache()
    return TrainedClassifier(fitted._replace(classifier=classifier), outcomes, card)


def with_detector(
    classifier: Classifier,
    extracted: CorpusFeatures,
    indices: Integers,
    seed: int,
    workers: Workers,
    precision: float = 0.9,
) -> tuple[Classifier, DetectionFigures]:
    """The classifier with a many-label detector, trained on the examples at `indices`, and its figures."""
    corpus, untaught = extracted.corpus, extracted.untaught
    examples, groups = [corpus.examples[index] for index in indices], corpus.groups[indices]
    if untaught:
        examples += [dataclasses.replace(example, label=BACKGROUND) for example in untaught.examples]
        groups = np.append(groups, corpus.groups.max() + 1 + untaught.groups)
    detector, figures = train_detector(
        classifier.frontend,
        examples,
        groups,
        foreign=extracted.foreign_sounds,
        precision=precision,
        seed=seed,
        workers=workers,
    )
    return dataclasses.replace(classifier, detector=detector), figures


def _scope(domain: Domain) -> str:
    wider = f", and the model {domain.wider_model} knows many more" if domain.wider_model else ""
    return f"it knows {{count}} {domain.label_noun}{wider}"


def _joined(corpus: Corpus, tested: list[list[Outcome]]) -> Outcomes | None:
    """None where no figure would be about telling labels apart."""
    outcomes = Outcomes.of(corpus.classes, [each for fold in tested for each in fold]) if tested else None
    return outcomes if outcomes and outcomes.tests_a_choice() else None


def _source_figures(corpus: Corpus, folds: list[Split], tested: list[list[Outcome]]) -> dict[str, Any] | None:
    if not (outcomes := _joined(corpus, tested)):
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


def _without_confidence(fitted: Fitted, outcomes: Outcomes) -> tuple[Fitted, str]:
    """A model that has learnt nothing may claim no more than it scored. Also gives the warning."""
    scored, classifier = outcomes.figures()["balanced_accuracy"], fitted.classifier
    calibration = dataclasses.replace(classifier.calibration, ceiling=scored, candidate_floor=0.0)
    warning = (
        f"it has learnt nothing that shows clearly on unseen files: a balanced accuracy of {scored:.0%} "
        "is what guessing could give, so its confidence is held as low. Check the labels, or add groups"
    )
    return fitted._replace(classifier=dataclasses.replace(classifier, calibration=calibration)), warning


def _licence(credits: list[Credit]) -> str:
    licences = sorted({credit["licence"] for credit in credits})
    return (
        f"Its training data: {'; '.join(licences)}." if licences else "Its training data states no licence."
    )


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
