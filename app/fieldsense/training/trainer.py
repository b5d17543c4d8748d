"""Train a model for any domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsense.classification.training.trainer import TrainedClassifier, train_classifier
from fieldsense.datasets.reading import LabelOptions, read_datasets
from fieldsense.forecasting.training.trainer import TrainedForecaster, train_forecaster
from fieldsense.media.tables import TableOptions
from fieldsense.model.card import Card
from fieldsense.model.file import SUFFIX, stamped
from fieldsense.model.model import Model
from fieldsense.model.predictor import Predictor
from fieldsense.parallel.workers import Workers
from fieldsense.progress import Progress, no_progress
from fieldsense.reports import check_report, write_training_report
from fieldsense.storage import check_output
from fieldsense.training.inputs import PathLike, as_paths, check_options_suit
from fieldsense.training.plan import Plan, make_plan


@dataclass(frozen=True)
class Training:
    """A new model, and the detail behind its card that a report draws."""

    model: Model
    detail: TrainedClassifier | TrainedForecaster


def train(
    domain: str,
    data: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
    recipe: str = "best",
    features: str | None = None,
    learner: str | None = None,
    tuner: str | None = None,
    kernel: str | None = None,
    group_by: str | None = None,
    label_column: str | None = None,
    mask_values: Mapping[str, str] | None = None,
    tile: int | None = None,
    targets: Sequence[str] | None = None,
    table: TableOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train on a folder with a subfolder for each label, a manifest or a plant's table, or several.

    The model's `card` has the held-out figures and the warnings. With `out`, it is saved there too.
    """
    plan = make_plan(
        domain, recipe, features=features, learner=learner, tuner=tuner, kernel=kernel, seed=seed
    )
    paths = as_paths(data)
    out = None if out is None else Path(out)
    if report is not None:
        check_report(Path(report), [*paths, out] if out else paths)
    training = run_training(
        plan,
        paths,
        Workers(jobs, progress, scheduler),
        out=out,
        group_by=group_by,
        labels=LabelOptions(label_column=label_column, mask_values=mask_values or {}, tile=tile),
        targets=targets,
        table=table,
    )
    if report is not None:
        write_training_report(Path(report), training.model, training.detail)
    return training.model


def run_training(
    plan: Plan,
    data: Sequence[Path],
    workers: Workers,
    *,
    out: Path | None = None,
    group_by: str | None = None,
    labels: LabelOptions | None = None,
    targets: Sequence[str] | None = None,
    table: TableOptions | None = None,
) -> Training:
    if out is not None:
        check_output(out, inputs=data)
    detail: TrainedClassifier | TrainedForecaster
    predictor: Predictor
    check_options_suit(plan.domain, group_by=group_by, targets=targets, table=table)
    if plan.domain.forecasts:
        detail = train_forecaster(
            data,
            features=plan.features,
            method=plan.method,
            targets=targets,
            options=table or TableOptions(),
            seed=plan.seed,
            progress=workers.progress,
        )
        predictor, found = detail.predictor, _forecast_card(detail, len(data))
    else:
        features = plan.domain.features[plan.features]
        dataset = read_datasets(data, group_by, labels, features.windowing if features else None)
        detail = train_classifier(plan, dataset, workers)
        predictor, found = detail.fitted.classifier, detail.card
    card = stamped({**plan.card(), "input": predictor.input_kind, **found}, predictor)
    model = Model(plan.domain.name if out is None else out.name.removesuffix(SUFFIX), card, predictor)
    if out is not None:
        model.save(out)
    return Training(model, detail)


def _forecast_card(trained: TrainedForecaster, tables: int) -> Card:
    return {
        "targets": list(trained.targets),
        "inputs": list(trained.inputs),
        "parameters": trained.parameters,
        "data": {"tables": tables, "rows": trained.rows},
        "held_out": trained.held_out,
        "warnings": trained.warnings,
        "limits": ["It knows only the plants and the period that it was trained on."],
        "licence": "Its training data states no licence.",
        "credits": [],
    }
