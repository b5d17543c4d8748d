"""Run a comparison for any domain."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from fieldsense.classification.comparison.classifiers import compare_classifiers
from fieldsense.datasets.reading import LabelOptions, read_datasets
from fieldsense.errors import UsageError
from fieldsense.forecasting.comparison.forecasters import compare_forecasters
from fieldsense.media.tables import TableOptions
from fieldsense.parallel.workers import Workers
from fieldsense.progress import Progress, no_progress
from fieldsense.reports import check_report, write_comparison_report
from fieldsense.training.comparison.results import ComparisonResult
from fieldsense.training.comparison.study import Study, make_study
from fieldsense.training.inputs import PathLike, as_paths, check_options_suit


def compare(
    domain: str,
    data: PathLike | Sequence[PathLike],
    *,
    protocol: str = "groups",
    rows: Sequence[str] | None = None,
    classes: Sequence[int] | None = None,
    seeds: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    group_by: str | None = None,
    label_column: str | None = None,
    mask_values: Mapping[str, str] | None = None,
    tile: int | None = None,
    targets: Sequence[str] | None = None,
    table: TableOptions | None = None,
    report: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """The paper's method, its baselines and `best` on the same folds, as `compare --json` gives them."""
    study = make_study(
        domain, protocol=protocol, rows=rows, classes=classes, seeds=seeds, trials=trials, seed=seed
    )
    paths = as_paths(data)
    if report is not None:
        check_report(Path(report), paths)
    labels = LabelOptions(label_column=label_column, mask_values=mask_values or {}, tile=tile)
    result = run_comparison(
        study, paths, Workers(jobs, progress), group_by=group_by, labels=labels, targets=targets, table=table
    )
    figures = result.figures()
    if report is not None:
        write_comparison_report(Path(report), figures, result.findings, result.curves)
    return figures


def run_comparison(
    study: Study,
    data: Sequence[Path],
    workers: Workers,
    *,
    group_by: str | None = None,
    labels: LabelOptions | None = None,
    targets: Sequence[str] | None = None,
    table: TableOptions | None = None,
) -> ComparisonResult:
    check_options_suit(study.domain, group_by=group_by, targets=targets, table=table)
    if study.domain.forecasts:
        result = compare_forecasters(study, data, targets, table or TableOptions(), workers.progress)
    else:
        best = study.domain.features[study.domain.recipes["best"].features]
        dataset = read_datasets(data, group_by, labels, best.windowing if best else None)
        # The learners silence this warning themselves, but their filters undo each other across threads.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            result = compare_classifiers(study, dataset, workers)
    if not result.entries:
        reasons = [f"{contender.name}: {reason}" for contender, reason in result.skipped.items()]
        raise UsageError(f"no row can be tested; {'; '.join(reasons) or 'there are too few groups'}")
    return result
