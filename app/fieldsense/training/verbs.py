"""`train`, `evaluate` and `compare`, as the library gives them and the command line calls them."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from fieldsense.birdnet import files as birdnet
from fieldsense.domains import domain_named
from fieldsense.errors import UsageError
from fieldsense.learners.threads import one_thread
from fieldsense.media.tables import TableOptions
from fieldsense.model.card import Card
from fieldsense.model.file import SUFFIX, stamped
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.progress import Progress, no_progress
from fieldsense.reports.pages import (
    checked_report,
    write_comparison_report,
    write_evaluation_report,
    write_training_report,
)
from fieldsense.storage import check_output
from fieldsense.training.comparison.results import ComparisonFigures
from fieldsense.training.comparison.study import make_study
from fieldsense.training.job import Trained, job_of
from fieldsense.training.options import RecipeOptions, StudyOptions
from fieldsense.training.plan import make_plan

PathLike: TypeAlias = str | os.PathLike[str]


def train(
    domain: str,
    data: PathLike | Sequence[PathLike],
    *,
    start_from: Model | PathLike | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Model:
    """Tune, test and fit a model.

    Args:
        domain: such as "birdsong". It chooses the features and the recipes.
        data: a folder with a subfolder for each label, a manifest, annotated recordings, a survey or a
            plant's table; or several of them.
        start_from: a classifier of that domain, its name or its file. The new model keeps what it knows.
        out: where to save the model.
        report: where to write a page of charts. It is written after the model is saved.
        jobs: how many files to work on at once. The default is one for each core.
        scheduler: the address of a Dask scheduler, whose workers extract the features.
        progress: called with a stage's name, the steps done and the steps in all.
        **options: those of `fieldsense train`, such as `recipe`, `seed`, `group_by` and `targets`.

    Returns:
        The model. Its `card` has the held-out figures and the warnings.
    """
    paths, saved = _paths(data), _paths(out or ())
    inputs = paths if start_from is None or isinstance(start_from, Model) else [*paths, Path(start_from)]
    fit = _new(domain, options) if start_from is None else _continued(start_from, domain, options)
    page = checked_report(report, [*saved, *inputs])
    for path in saved:
        check_output(path, inputs=inputs)
    with one_thread():
        trained = fit(paths, workers=Workers(jobs, progress, scheduler))
    card = stamped({**trained.card, "input": trained.predictor.input_kind}, trained.predictor)
    model = Model(saved[0].name.removesuffix(SUFFIX) if saved else domain, card, trained.predictor)
    for path in saved:
        model.save(path)
    if page:
        write_training_report(page, model, trained)
    return model


def evaluate(
    model: Model | PathLike,
    data: PathLike | Sequence[PathLike],
    *,
    report: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> dict[str, Any]:
    """Score a classifier on labelled files, or back-test a forecaster on a plant's table.

    Args:
        model: a model, a shipped model's name, or a model file.
        data: anything that `train` takes for that kind of model.
        report, jobs, progress: as for `train`.
        **options: those of `fieldsense evaluate`, such as `steps` and `label_column`.

    Returns:
        The figures, as `evaluate --json` prints them.
    """
    if not (paths := _paths(data)):
        raise UsageError("give the files to evaluate on")
    page = checked_report(report, paths if isinstance(model, Model) else [Path(model), *paths])
    model = model if isinstance(model, Model) else load(model)
    job = job_of(domain_named(model.card["domain"]))
    chosen = job.testing_options.of(_flattened(options), f"evaluating {model.name}")
    evaluated = job.evaluate(model, paths, chosen, Workers(jobs, progress))
    figures = {"model": model.name, "version": model.version, **evaluated.figures}
    if page:
        write_evaluation_report(page, model, figures, evaluated.sections())
    return figures


def compare(
    domain: str,
    data: PathLike | Sequence[PathLike],
    *,
    report: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> ComparisonFigures:
    """Run a domain's published method, its baselines and `best` on the same folds.

    Args:
        domain, data, report, jobs, progress: as for `train`.
        **options: those of `fieldsense compare`, such as `protocol`, `rows`, `seeds` and `trials`.

    Returns:
        The rows and their paired tests, as `compare --json` prints them.
    """
    study = make_study(domain, **vars(StudyOptions.taken_from(options)))
    job, paths = job_of(study.domain), _paths(data)
    chosen = job.learning_options.of(_flattened(options), f"comparing {domain}")
    page = checked_report(report, paths)
    with one_thread():
        result = job.compare(study, paths, chosen, Workers(jobs, progress))
    if not result.entries:
        reasons = [f"{contender.name}: {reason}" for contender, reason in result.skipped.items()]
        raise UsageError(f"no row can be tested; {'; '.join(reasons) or 'there are too few groups'}")
    figures = result.figures()
    if page:
        write_comparison_report(page, figures, result.sections())
    return figures


def _new(domain: str, options: dict[str, Any]) -> Callable[..., Trained]:
    """Checks the options, and gives the function that trains on the data."""
    plan = make_plan(domain, **vars(RecipeOptions.taken_from(options)))
    job = job_of(plan.domain)
    chosen = job.learning_options.of(_flattened(options), f"training {domain}")

    def fit(paths: list[Path], workers: Workers) -> Trained:
        trained = job.train(plan, paths, chosen, workers)
        card: Card = {**plan.card(), **trained.card}
        if plan.features == birdnet.NAME:
            card["licence"] += f" {birdnet.LICENCE_NOTICE}"
            card["limits"].append("Each machine that uses it needs BirdNET too.")
        return trained._replace(card=card)

    return fit


def _continued(start_from: Model | PathLike, domain: str, options: dict[str, Any]) -> Callable[..., Trained]:
    """Likewise, for adding to a model."""
    from fieldsense.classification.options import ClassifierOptions
    from fieldsense.teaching.update import update_classifier

    for name in ("recipe", "features", "learner", "tuner", "kernel", "precision"):
        if options.get(name) is not None:
            raise UsageError(f"{name} cannot be chosen when adding to a model, which keeps its own")
    seed = RecipeOptions.taken_from(options).seed
    base = start_from if isinstance(start_from, Model) else load(start_from)
    chosen = ClassifierOptions.of(options, "adding to a model")
    return partial(update_classifier, base, domain_named(domain).name, options=chosen, seed=seed)


def _paths(data: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(data)] if isinstance(data, str | os.PathLike) else [Path(each) for each in data]


def _flattened(options: dict[str, Any]) -> dict[str, Any]:
    """A table's options may be given one by one, or together as `table`."""
    table: TableOptions | None = options.pop("table", None)
    return {**vars(table), **options} if table else options
