"""Forecasting as a job: how `train`, `evaluate` and `compare` reach forecasters."""

from collections.abc import Sequence
from pathlib import Path

from fieldsense.errors import UsageError
from fieldsense.forecasting.comparison.forecasters import compare_forecasters
from fieldsense.forecasting.options import BacktestOptions, PlantOptions
from fieldsense.forecasting.training.evaluation import evaluate_forecaster
from fieldsense.forecasting.training.trainer import train_forecaster
from fieldsense.model.card import Card
from fieldsense.model.model import Model
from fieldsense.parallel.workers import Workers
from fieldsense.reports.curves import forecast_charts
from fieldsense.training.comparison.results import ComparisonResult
from fieldsense.training.comparison.study import Study
from fieldsense.training.job import Evaluated, Job, Trained
from fieldsense.training.plan import Plan
from fieldsense.tuners.method import check_method


class Forecasting(Job[PlantOptions, BacktestOptions]):
    learning_options = PlantOptions
    testing_options = BacktestOptions

    def check(self, plan: Plan) -> None:
        check_method(plan.method, regression=True)

    def train(self, plan: Plan, data: Sequence[Path], options: PlantOptions, workers: Workers) -> Trained:
        trained = train_forecaster(
            data,
            features=plan.features,
            method=plan.method,
            targets=options.targets or None,
            options=options,
            seed=plan.seed,
            progress=workers.progress,
        )
        card: Card = {
            "targets": list(trained.targets),
            "inputs": list(trained.inputs),
            "parameters": trained.parameters,
            "data": {"tables": len(data), "rows": trained.rows},
            "held_out": dict(trained.held_out),
            "warnings": trained.warnings,
            "limits": ["It knows only the plants and the period that it was trained on."],
            "licence": "Its training data states no licence.",
            "credits": [],
        }
        return Trained(
            trained.predictor, card, lambda: {"forecasts": forecast_charts(trained.curves)}, trained.history
        )

    def evaluate(self, model: Model, data: Path, options: BacktestOptions, workers: Workers) -> Evaluated:
        figures = evaluate_forecaster(
            model.predictor, data, options=options, steps=options.steps, curves=True
        )
        curves = figures.pop("curves")
        return Evaluated(figures, lambda: {"forecasts": forecast_charts(curves)})

    def compare(
        self, study: Study, data: Sequence[Path], options: PlantOptions, workers: Workers
    ) -> ComparisonResult:
        if study.class_counts:
            raise UsageError(f"{study.domain.name} forecasts numbers, and has no classes to choose among")
        result = compare_forecasters(study, data, options.targets or None, options, workers.progress)
        result.sections = lambda: {
            "forecasts": {role: forecast_charts(each) for role, each in result.curves.items()}
        }
        return result


JOB = Forecasting()
