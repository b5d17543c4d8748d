"""`train --from`: add labels and corrections to a classifier, without the data that it was trained on."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fieldsense import __version__
from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.gate import Gate
from fieldsense.classification.options import ClassifierOptions
from fieldsense.classification.training.corpus import FOLDS, Corpus, read_corpus, training_warnings
from fieldsense.classification.training.extraction import CorpusFeatures, evenly
from fieldsense.classification.training.feature_cache import trim_cache
from fieldsense.classification.training.findings import Findings
from fieldsense.classification.training.outcomes import Outcomes, outcome_of
from fieldsense.datasets.annotations.denials import denials_as_background, denied_in
from fieldsense.datasets.examples import UNTAUGHT, Dataset
from fieldsense.datasets.reading import read_datasets
from fieldsense.domains import domain_named
from fieldsense.errors import UsageError
from fieldsense.model.card import Card
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.reports.classes import class_sections
from fieldsense.scorers import Kernel, KernelScorer, LinearScorer
from fieldsense.teaching.correction import Correction, with_outputs
from fieldsense.teaching.detector import updated_detector
from fieldsense.teaching.stand_ins import kept_rows, other_sounds
from fieldsense.training.job import Trained

_MOST_ROWS = 6000
_MOST_NEW_ANCHORS = 200
_MOST_WEIGHT = 25
# Ridge regression shrinks a label of few examples most, so its target is raised within this range.
_NEW_TARGET = (1.25, 2.0)


def update_classifier(
    base: Model, domain: str, data: Sequence[Path], options: ClassifierOptions, seed: int, workers: Workers
) -> Trained:
    """Teach `base` the labelled files in `data`. Its features, settings and calibration stay."""
    classifier, scorer = _updatable(base, domain)
    frontend = classifier.frontend
    classifier.prepare()
    dataset = read_datasets(data, options.group_by, options, frontend.windowing)
    if len(scorer.bias) == len(classifier.labels):
        dataset = denials_as_background(dataset)
    corpus = read_corpus(dataset, frontend, workers)
    spellings = _spellings(corpus.classes, base)
    denials = _spellings(sorted({label for each in corpus.examples for label in denied_in(each)}), base)
    labels = tuple(
        dict.fromkeys((*classifier.labels, *(each for each in spellings.values() if each != UNTAUGHT)))
    )
    old = len(classifier.labels)
    scorer = with_outputs(scorer, at=old, count=len(labels) - old)
    codes = np.array([(*labels, UNTAUGHT).index(spellings[each.label]) for each in corpus.examples])
    features = dataclasses.replace(
        domain_named(domain).features[base.card["features"]],
        extractor=frontend.extractor,
        windowing=frontend.windowing,
    )
    extracted = CorpusFeatures(corpus, features, seed=seed, workers=workers)
    examples = extracted.with_frontend(frontend, corpus.everything)
    kept = kept_rows(classifier, scorer, extracted)
    lacks_rows = isinstance(scorer, LinearScorer) and (
        domain == "birdsong" or classifier.gate.anchors is None
    )
    if lacks_rows and frontend.input_kind != "audio":
        raise UsageError(f"{base.name} keeps too little of its training set to be added to: train anew")
    others = other_sounds(corpus, frontend, workers) if lacks_rows else {}

    pieces = [(file, rows) for file, each in enumerate(examples) for rows in each.windows + each.copies]
    if not pieces:
        raise UsageError("no file holds anything that these features can describe")
    altered = [(file, rows) for file, windows in others.items() for rows in windows]
    rows, files, taught = _rows(classifier, pieces, altered, seed)
    counts = np.bincount(codes[files[taught]], minlength=len(labels) + 1)
    usual = (len(kept) if isinstance(scorer, KernelScorer) else len(classifier.seen)) / old
    rarity = usual / np.maximum(counts, 1)
    levels = np.where(np.arange(len(labels) + 1) < old, 1, np.clip(rarity**0.25, *_NEW_TARGET))
    levels[-1] = 1
    # The last code is for `untaught`, which has a column only in a model that learnt foreign input.
    targets = np.diag(levels)[codes[files], : len(scorer.bias)]
    residuals = (targets - scorer.scores(rows)) * taught[:, None]
    for file, example in enumerate(corpus.examples):
        if example.label == UNTAUGHT and (denied := [denials[label] for label in denied_in(example)]):
            residuals[files == file] = _of_denial(residuals[files == file], np.isin(labels, denied))
    kernel = scorer.kernel if isinstance(scorer, KernelScorer) else Kernel(name="linear")
    weights = np.where(taught, rarity[codes[files]].clip(1, _MOST_WEIGHT), 1)
    workers.progress("fitting and testing", 0, 1)
    correction = Correction(kernel, 1 / base.card["parameters"]["C"], kept, rows, weights)

    def fitted(chosen: Booleans) -> Classifier:
        return dataclasses.replace(
            classifier,
            labels=labels,
            scorer=correction.applied(scorer, residuals, chosen),
            gate=_with_anchors(classifier.gate, rows[chosen & taught]),
        )

    tested, folds = [], _folds(corpus, codes, testable=codes < len(labels), known=codes < old)
    for fold in np.unique(folds[folds >= 0]):
        test, trial = np.flatnonzero(folds == fold), fitted(folds[files] != fold)
        for index, windows in zip(test, extracted.for_testing(frontend, test), strict=True):
            example = corpus.examples[index]
            also = frozenset(spellings.get(each, each) for each in example.also)
            example = dataclasses.replace(example, label=spellings[example.label], also=also)
            tested.append(outcome_of(trial, windows, example, corpus.groups[index]))
    workers.progress("fitting and testing", 1, 1)
    updated = dataclasses.replace(
        fitted(np.ones(len(rows), bool)),
        seen=np.union1d(classifier.seen, [each.short_hash for each in corpus.prints]),
    )
    if classifier.detector is not None:
        known = {typed: own for typed, own in denials.items() if own in classifier.detector.labels}
        detector = updated_detector(classifier, extracted, known | spellings, others, seed, workers)
        updated = dataclasses.replace(updated, detector=detector)
    trim_cache()
    outcomes = Outcomes.of(labels, tested) if tested else None
    card = _card(base, labels, corpus, dataset, spellings, outcomes)
    return Trained(updated, card, lambda: {"classes": class_sections(Findings(outcomes=outcomes))}, ())


def _updatable(base: Model, domain: str) -> tuple[Classifier, KernelScorer | LinearScorer]:
    if base.card["domain"] != domain:
        raise UsageError(f"{base.name} is a model of {base.card['domain']}, and not of {domain}")
    classifier = base.predictor
    if not isinstance(classifier, Classifier):
        remedy = "train with the features birdnet" if domain == "birdsong" else "train on your own table"
        raise UsageError(f"{base.name} cannot be added to: {remedy} instead")
    scorer = classifier.scorer
    definite = isinstance(scorer, LinearScorer) or (
        isinstance(scorer, KernelScorer) and scorer.kernel.definite
    )
    if base.card["learner"] not in ("kelm", "lssvm") or not definite:
        raise UsageError(
            f"{base.name} cannot be added to: that needs kelm or lssvm, and not the sigmoid kernel"
        )
    assert isinstance(scorer, KernelScorer | LinearScorer)
    return classifier, scorer


def _spellings(given: Sequence[str], base: Model) -> dict[str, str]:
    """Each label as the model spells it, so that `great_tit` or `Parus major` is not a second Great Tit."""

    def key(label: str) -> str:
        return "".join(filter(str.isalnum, label.casefold())) or label

    known = {key(name): label for label, name in base.card.get("scientific_names", {}).items()}
    known |= {key(label): label for label in (*base.card["labels"], UNTAUGHT)}
    return {
        label: label if label in base.card["labels"] else known.setdefault(key(label), label)
        for label in given
    }


def _rows(
    classifier: Classifier, taught: list[tuple[int, Floats]], altered: list[tuple[int, Floats]], seed: int
) -> tuple[Floats, Integers, Booleans]:
    """The windows' projected rows, each one's example, and whether it has that example's label."""
    share = max(1, _MOST_ROWS // len(pieces := taught + altered))
    windows = [classifier.project(evenly(rows, share)) for _, rows in pieces]
    piece = np.repeat(np.arange(len(pieces)), [len(rows) for rows in windows])
    chosen = np.sort(np.random.default_rng(seed).permutation(len(piece))[:_MOST_ROWS])
    files = np.array([file for file, _ in pieces])
    return np.concatenate(windows)[chosen], files[piece[chosen]], piece[chosen] < len(taught)


def _of_denial(residuals: Floats, denied: Booleans) -> Floats:
    """What the `denied` labels scored goes to the column for foreign input. Other labels stay."""
    lowered = np.minimum(residuals[:, :-1], 0) * denied
    return np.column_stack([lowered, -lowered.sum(axis=1)])


def _folds(corpus: Corpus, codes: Integers, *, testable: Booleans, known: Booleans) -> Integers:
    """Each example's fold, by group. A group that holds all of a new label is never tested, and gets -1."""
    _, firsts, groups = np.unique(corpus.groups, return_index=True, return_inverse=True)
    folds = np.argsort(codes[firsts], kind="stable").argsort()[groups] % FOLDS
    for code in np.unique(codes[~known]):
        if len(np.unique(folds[codes == code])) < 2 or not testable[codes == code].any():
            folds[np.isin(groups, groups[codes == code])] = -1
    return np.asarray(folds)


def _with_anchors(gate: Gate, rows: Floats) -> Gate:
    """So that input like the new rows is no longer refused as far from the training set."""
    if gate.anchors is None:
        return gate
    rows = evenly(rows, _MOST_NEW_ANCHORS)
    added = rows if gate.whitening is None else rows @ gate.whitening
    return dataclasses.replace(gate, anchors=np.vstack([gate.anchors, added], dtype=gate.anchors.dtype))


def _card(
    base: Model,
    labels: tuple[str, ...],
    corpus: Corpus,
    dataset: Dataset,
    spellings: dict[str, str],
    outcomes: Outcomes | None,
) -> Card:
    before, data = base.card["labels"], base.card.get("data", {})
    given = Counter(spellings[each.label] for each in corpus.examples if spellings[each.label] != UNTAUGHT)
    warnings = training_warnings(corpus, dataset)
    warnings += [
        f"{typed!r} is taken as the model's {own!r}" for typed, own in spellings.items() if typed != own
    ]
    if len(labels) > len(before) and not given.keys() & set(before):
        warnings.append(
            f"no file has one of the labels of {base.name}, so what they lose is not measured. If your files "
            "come from another site or device, add some of those labels from there, or it may learn the site"
        )
    method = f"by {dataset.grouped_by}, on the added files alone"
    credits = [
        *base.card.get("credits", []),
        *(each for each in dataset.credits if each not in base.card.get("credits", [])),
    ]
    added = "; ".join(sorted({each["licence"] for each in dataset.credits}))
    files = len({each.path for each in corpus.examples})
    counted = re.compile(rf"\b{len(before)} (labels|{domain_named(base.card['domain']).label_noun})\b")
    card: Card = {
        **base.card,
        "trained_with": f"fieldsense {__version__}",
        "started_from": {"model": base.name, "version": base.version},
        "labels": list(labels),
        "data": {
            **data,
            "files": data.get("files", 0) + len(corpus.examples),
            "groups": data.get("groups", 0) + len(np.unique(corpus.groups)),
            "files_per_label": dict(Counter(data.get("files_per_label", {})) + given),
            "skipped": corpus.skipped,
            "likely_mislabelled": outcomes.suspects() if outcomes else [],
        },
        "held_out": {"method": method, **outcomes.figures()} if outcomes else None,
        "warnings": warnings,
        "limits": [
            *(counted.sub(rf"{len(labels)} \1", each) for each in base.card["limits"]),
            f"It is {base.name} with {files} {'file' if files == 1 else 'files'} added.",
        ],
        "licence": base.card["licence"] + (f" The added data: {added}." if added else ""),
        "credits": credits,
    }
    # Those figures were measured before the addition, on other data.
    card.pop("detection", None)
    return card
