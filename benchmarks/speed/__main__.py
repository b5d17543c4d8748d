"""Print the tables of docs/measurements/speed.md. It needs the test extra, and an idle machine."""

import argparse

from benchmarks.speed import answers, commands, encoders, readings, scans, startup, tuning, uploads, workers
from benchmarks.speed.timing import table_head

_RACES = {
    "reading": readings.run,
    "upload": uploads.run,
    "grid": tuning.grid,
    "krill": tuning.krill,
    "texture": scans.texture,
    "scan": scans.birdsong,
    "birdnet": scans.birdnet,
    "birdnet-folder": scans.birdnet_folder,
    "encoders": encoders.run,
    "start": startup.run,
}
_TABLES = {"answers": answers.lines, "commands": commands.lines, "workers": workers.lines}


def main() -> None:
    names = [*_RACES, *_TABLES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", metavar="ROW", nargs="*", help=f"default: {' '.join(names)}")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side of a ratio (default: 5)")
    arguments = parser.parse_args()
    chosen = set(arguments.rows or names)
    if unknown := chosen - set(names):
        parser.error(f"there is no row {', '.join(unknown)}; choose from {', '.join(names)}")
    if races := [run for name, run in _RACES.items() if name in chosen]:
        print(table_head("work", "fieldsense", "peers, the best first", "ratio", "target"))
    for run in races:
        for race in run(arguments.rounds):
            print(race.line(), flush=True)
    for name, lines in _TABLES.items():
        for line in lines() if name in chosen else ():
            print(line, flush=True)


if __name__ == "__main__":
    main()
