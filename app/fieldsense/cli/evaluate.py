"""Score a model on labelled files, or back-test it on a plant's table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fieldsense.cli.arguments import add_jobs, add_json, add_model, add_table_options, table_options
from fieldsense.cli.labels import add_label_options, label_options
from fieldsense.cli.output import print_json, say, showing_progress, warn
from fieldsense.cli.summaries import figure_lines


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", metavar="DATA", type=Path, help="a folder, a manifest CSV or a table")
    parser.add_argument("--steps", type=int, metavar="N", help="back-test this many steps ahead (default: 1)")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page of charts")
    add_jobs(parser)
    add_json(parser)
    add_label_options(parser)
    add_table_options(parser)


def run(arguments: Namespace) -> None:
    from fieldsense.model.loading import load
    from fieldsense.parallel.workers import Workers
    from fieldsense.reports import check_report
    from fieldsense.training.evaluation import run_evaluation

    model = load(arguments.model)
    if arguments.report:
        check_report(arguments.report, [Path(arguments.model), arguments.data])
    with showing_progress() as progress:
        workers = Workers(arguments.jobs, progress)
        evaluation = run_evaluation(
            model,
            arguments.data,
            workers,
            table=table_options(arguments),
            steps=arguments.steps,
            labels=label_options(arguments),
        )
    warn(evaluation.figures.get("warnings", []))
    if arguments.json:
        print_json(evaluation.figures)
    else:
        say("\n".join(figure_lines(evaluation.figures)))
    if arguments.report:
        evaluation.write_report(arguments.report, model)
