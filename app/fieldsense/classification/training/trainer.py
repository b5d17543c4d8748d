"""Train a classifier: measure it on unseen groups, then fit it on everything."""

import contextlib
import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import read_corpus, training_warnings
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.classification.training.feature_cache import trim_cache
from fieldsense.classification.training.fitting import Fitted, fit_on
from fieldsense.classification.training.outcomes import Outcomes
from fieldsense.classification.training.validation import (
    group_folds,
    joined,
    outcomes_on,
    source_figures,
    source_folds,
)
from fieldsense.datasets.annotations.denials import denials_as_background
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


def extract_dataset(plan: Plan, dataset: Dataset, workers: Workers) -> CorpusFeatures:
    """Read and check every file. Features are then extracted as they are asked for."""
    features = plan.domain.features[plan.features]
    features.extractor.prepare()
    check_against_data(plan, dataset)
    if len({example.label for example in dataset.examples} - {UNTAUGHT}) < 2:
        dataset = denials_as_background(dataset)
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
    extracted = extract_dataset(plan, dataset, workers)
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

    outcomes, held_out = joined(corpus, tested[: len(folds)]), None
    found = training_warnings(corpus, _taught(dataset))
    if extracted.untaught:
        found += [f"skipped {each['file']}: {each['reason']}" for each in extracted.untaught.skipped]
    if outcomes:
        method = f"{len(folds)}-fold by {dataset.grouped_by}, with everything fitted inside each fold"
        held_out = {"method": method, **outcomes.figures()}
        if figures := source_figures(corpus, by_source, tested[len(folds) :]):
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
        copies=extracted.copies(classifier.frontend, indices),
        precision=precision,
        seed=seed,
        workers=workers,
    )
    return dataclasses.replace(classifier, detector=detector), figures


def _scope(domain: Domain) -> str:
    wider = f", and the model {domain.wider_model} knows many more" if domain.wider_model else ""
    return f"it knows {{count}} {domain.label_noun}{wider}"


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
