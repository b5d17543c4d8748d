"""Run a domain's paper against its baselines and our default, on the same folds."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fieldsense.cli.arguments import add_jobs, add_json, add_table_options, table_options
from fieldsense.cli.labels import add_label_options, label_options
from fieldsense.cli.output import print_json, say, showing_progress, warn
from fieldsense.domains import DOMAIN_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("domain", metavar="DOMAIN", help=", ".join(DOMAIN_NAMES))
    add("data", metavar="DATA", type=Path, nargs="+", help="anything that train takes")
    add(
        "--protocol",
        choices=("groups", "paper"),
        default="groups",
        help="test on unseen groups (default), or use the paper's own, optimistic split",
    )
    add(
        "--row",
        action="append",
        metavar="ROW",
        help="paper, best or FEATURES:LEARNER:TUNER[:KERNEL], in place of the usual rows; repeatable",
    )
    add("--classes", action="append", type=int, metavar="N", help="only the N commonest classes; repeatable")
    add(
        "--seeds",
        type=int,
        metavar="N",
        help="fits of every row on each fold (default: 3, and fewer for best)",
    )
    add("--trials", type=int, metavar="N", help="every tuner's budget (default: the domain's)")
    add("--seed", type=int, default=0, metavar="N", help="draws the folds, and is the first seed")
    add("--group-by", metavar="COLUMN", help="the manifest column to split by (default: group)")
    add("--target", action="append", metavar="COLUMN", help="a column to forecast; repeatable")
    add("--report", type=Path, metavar="FILE.html", help="also write a page of charts")
    add_jobs(parser)
    add_json(parser)
    add_label_options(parser)
    add_table_options(parser)


def run(arguments: Namespace) -> None:
    from fieldsense.parallel.workers import Workers
    from fieldsense.reports import check_report, comparison_lines, write_comparison_report
    from fieldsense.training.comparison.running import run_comparison
    from fieldsense.training.comparison.study import make_study

    study = make_study(
        arguments.domain,
        protocol=arguments.protocol,
        rows=arguments.row,
        classes=arguments.classes,
        seeds=arguments.seeds,
        trials=arguments.trials,
        seed=arguments.seed,
    )
    if arguments.report:
        check_report(arguments.report, arguments.data)
    with showing_progress() as progress:
        result = run_comparison(
            study,
            arguments.data,
            Workers(arguments.jobs, progress),
            group_by=arguments.group_by,
            labels=label_options(arguments),
            targets=arguments.target,
            table=table_options(arguments),
        )
    figures = result.figures()
    warn(figures["warnings"])
    if arguments.json:
        print_json(figures)
    else:
        say("\n".join(comparison_lines(figures)))
    if arguments.report:
        write_comparison_report(arguments.report, figures, result.findings, result.curves)
