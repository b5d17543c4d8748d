"""Tune, test and save a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fieldsense.cli.arguments import add_jobs, add_json, add_table_options, table_options
from fieldsense.cli.labels import add_label_options, label_options
from fieldsense.cli.output import print_json, say, showing_progress, tell, warn
from fieldsense.cli.summaries import card_lines
from fieldsense.domains import DOMAIN_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN", help=", ".join(DOMAIN_NAMES))
    parser.add_argument(
        "data",
        metavar="DATA",
        type=Path,
        nargs="+",
        help="a folder with a subfolder for each label, a manifest CSV, annotated recordings, "
        "a survey image with a mask or polygons, or for wastewater a table",
    )
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="such as mine.safetensors")
    parser.add_argument("--recipe", choices=("best", "paper"), default="best", help="default: best")
    for option in ("features", "learner", "tuner", "kernel"):
        parser.add_argument(f"--{option}", metavar="NAME", help=f"in place of the recipe's {option}")
    parser.add_argument(
        "--group-by", metavar="COLUMN", help="the manifest column to split by (default: group)"
    )
    parser.add_argument(
        "--target", action="append", metavar="COLUMN", help="a column to forecast; repeatable"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page of charts")
    add_jobs(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="extract features on this Dask scheduler's workers"
    )
    add_json(parser)
    add_label_options(parser)
    add_table_options(parser)


def run(arguments: Namespace) -> None:
    from fieldsense.parallel.workers import Workers
    from fieldsense.reports import check_report, write_training_report
    from fieldsense.training.plan import make_plan
    from fieldsense.training.trainer import run_training

    plan = make_plan(
        arguments.domain,
        arguments.recipe,
        features=arguments.features,
        learner=arguments.learner,
        tuner=arguments.tuner,
        kernel=arguments.kernel,
        seed=arguments.seed,
    )
    if arguments.report:
        check_report(arguments.report, [arguments.out, *arguments.data])
    with showing_progress() as progress:
        training = run_training(
            plan,
            arguments.data,
            Workers(arguments.jobs, progress, arguments.scheduler),
            out=arguments.out,
            group_by=arguments.group_by,
            labels=label_options(arguments),
            targets=arguments.target,
            table=table_options(arguments),
        )
    card = training.model.card
    warn(card["warnings"])
    for suspect in card["data"].get("likely_mislabelled", []):
        tell(
            f"check the label: {suspect['file']} is labelled {suspect['label']}, "
            f"but looks like {suspect['predicted']} ({suspect['confidence']:.0%})"
        )
    if arguments.json:
        print_json(card)
    else:
        say("\n".join([*card_lines(card), f"saved {arguments.out}"]))
    # Last, so that the model and its figures are safe whatever happens to the page.
    if arguments.report:
        write_training_report(arguments.report, training.model, training.detail)
