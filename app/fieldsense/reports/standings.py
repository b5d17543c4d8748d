"""A comparison's figures in words and tables, for the terminal and the page alike."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Standing(NamedTuple):
    """One row as text. `span` is its interval's ends and its figure, as shares of the table's scale."""

    cells: list[str]
    role: str
    span: tuple[float, float, float]


class Table(NamedTuple):
    title: str
    columns: list[str]
    standings: list[Standing]
    verdict: str


def notes(figures: Mapping[str, Any]) -> list[str]:
    forecasts = "ratio" in figures["rows"][0]
    pieces = any("piece_accuracy" in row for row in figures["rows"])
    return [
        f"{figures['method'][0].upper()}{figures['method'][1:]}. Each tuner has {figures['trials']} trials.",
        "Error is the RMSE over that of repeating the last reading: under 1 beats it. Its 95% interval "
        "goes by stretches of time."
        if forecasts
        else "Accuracy is the mean over the seeds, with a 95% interval by group."
        + " Per piece, each frame or tile is judged alone." * pieces,
        "Times are on one core: training is one fit with its tuning, "
        + (
            "and prediction is one forecast of a back-test."
            if forecasts
            else "after the features are made; prediction is one file, features included."
        ),
    ]


def caution(figures: Mapping[str, Any]) -> str | None:
    if not figures["optimistic"]:
        return None
    return (
        "Optimistic: this is the paper's own split, which tests on near kin of the training data. "
        "Run without --protocol paper for the figures to expect on new data."
    )


def tables(figures: Mapping[str, Any]) -> list[Table]:
    """One for each number of classes."""
    by_classes = itertools.groupby(figures["rows"], lambda row: row.get("classes"))
    return [_table(classes, list(rows)) for classes, rows in by_classes]


def comparison_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    if warning := caution(figures):
        yield warning
    yield from notes(figures)
    for table in tables(figures):
        yield from ("", table.title)
        lines = [table.columns, *(standing.cells for standing in table.standings)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        yield table.verdict
    for row in figures["skipped"]:
        yield from ("", f"skipped {row['name']} ({row['role']}): {row['reason']}")


def _table(classes: int | None, rows: list[dict[str, Any]]) -> Table:
    figure, heading, spelling = ("accuracy", "accuracy", ".1%") if classes else ("ratio", "error", ".2f")
    scale = 1 if classes else max(row["interval"][1] for row in rows)
    numbers = {row["name"]: str(number) for number, row in enumerate(rows, 1)}
    pieces = any("piece_accuracy" in row for row in rows)
    standings = []
    for row in rows:
        low, high = row["interval"]
        learner = " ".join([row["learner"], *row["name"].split(":")[3:]])
        cells = [numbers[row["name"]], row["role"], row["features"], learner, row["tuner"]]
        cells += [f"{row[figure]:{spelling}}", f"{low:{spelling}} to {high:{spelling}}"]
        cells += [f"{row['piece_accuracy']:.1%}" if "piece_accuracy" in row else ""] if pieces else []
        cells += [f"{row['tested']:,} {row['unit']}"] if classes else []
        cells += [str(row["seeds"]), f"{row['train_seconds']:.2f} s", f"{row['predict_ms']:g} ms"]
        cells.append(", ".join(sorted((numbers[name] for name in row["indistinguishable_from"]), key=int)))
        standings.append(Standing(cells, row["role"], (low / scale, row[figure] / scale, high / scale)))
    columns = ["#", "role", "features", "learner", "tuner", heading, "interval"] + ["per piece"] * pieces
    columns += [*(["tested on"] if classes else []), "seeds", "training", "prediction", "ties with"]
    return Table(f"{classes} classes" if classes else "One step ahead", columns, standings, _verdict(rows))


def _verdict(rows: list[dict[str, Any]]) -> str:
    """The paper's claim: its method against each row that was asked the same questions."""
    paper = next((row for row in rows if row["role"] == "paper"), None)
    found: dict[str, list[str]] = {"beats": [], "cannot be told apart from": [], "loses to": []}
    for number, row in enumerate(rows, 1):
        if paper is None or row is paper or row.get("unit") != paper.get("unit"):
            continue
        ahead = paper["ratio"] < row["ratio"] if "ratio" in row else paper["accuracy"] > row["accuracy"]
        tied = row["name"] in paper["indistinguishable_from"]
        found["cannot be told apart from" if tied else "beats" if ahead else "loses to"].append(str(number))
    clauses = [
        f"{verb} {'rows' if len(numbers) > 1 else 'row'} {', '.join(numbers)}"
        for verb, numbers in found.items()
        if numbers
    ]
    claim = f" The paper's method {'; '.join(clauses)}." if clauses else ""
    return f"Rows that tie cannot be told apart on this data.{claim}"
