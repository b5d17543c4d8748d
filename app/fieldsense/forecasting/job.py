"""Forecasting as a job: how `train`, `evaluate` and `compare` reach forecasters."""

from collections.abc import Sequence
from pathlib import Path

from fieldsense.errors import UsageError
from fieldsense.forecasting.comparison.forecasters import compare_forecasters
from fieldsense.forecasting.options import BacktestOptions, PlantOptions
from fieldsense.forecasting.training.evaluation import evaluate_forecaster
from fieldsense.forecasting.training.trainer import train_forecaster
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
        predictor, card, curves, history = train_forecaster(
            data, plan.features, plan.method, options, plan.seed, workers.progress
        )
        return Trained(predictor, card, lambda: {"forecasts": forecast_charts(curves)}, history)

    def evaluate(
        self, model: Model, data: Sequence[Path], options: BacktestOptions, workers: Workers
    ) -> Evaluated:
        if len(data) > 1 and not options.join:
            raise UsageError("a back-test is of one plant: give one table, or --join to make one of several")
        figures, curves = evaluate_forecaster(model.predictor, list(data) if data[1:] else data[0], options)
        return Evaluated(figures, lambda: {"forecasts": forecast_charts(curves())})

    def compare(
        self, study: Study, data: Sequence[Path], options: PlantOptions, workers: Workers
    ) -> ComparisonResult:
        if study.class_counts:
            raise UsageError(f"{study.domain.name} forecasts numbers, and has no classes to choose among")
        result = compare_forecasters(study, data, options, workers.progress)
        result.sections = lambda: {
            "forecasts": {role: forecast_charts(each) for role, each in result.curves.items()}
        }
        return result


JOB = Forecasting()
