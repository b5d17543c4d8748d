"""What a comparison found: the table's rows, and which of them cannot be told apart."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from fieldsense.training.comparison.significance import LEVEL, Tally, beyond_seed_noise, p_value
from fieldsense.training.comparison.study import Contender, Study
from fieldsense.training.job import Sections

Row: TypeAlias = dict[str, Any]


class Cost(NamedTuple):
    """Of one fit, on one core."""

    train_s: float
    predict_s: float
    trials: int = 0
    history: tuple[float, ...] = ()


class ScoredRow(NamedTuple):
    """Entries are paired only if they were asked the same questions, which `questions` stands for."""

    row: Row
    tally: Tally
    questions: object = None


class ComparisonFigures(TypedDict):
    domain: str
    protocol: str
    optimistic: bool
    method: str
    trials: int
    seed: int
    rows: list[Row]
    pairs: list[dict[str, Any]]
    skipped: list[dict[str, str]]
    warnings: list[str]


@dataclass(kw_only=True)
class ComparisonResult:
    """`findings` and `curves` are a job's own, by the names of the recipes. `sections` draws them."""

    study: Study
    method: str = ""
    entries: list[ScoredRow] = field(default_factory=list)
    skipped: dict[Contender, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    findings: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, Any] = field(default_factory=dict)
    sections: Sections = dict

    def figures(self) -> ComparisonFigures:
        """The result as JSON values."""
        rows: list[Row] = [entry.row | {"indistinguishable_from": []} for entry in self.entries]
        pairs = []
        for (first, one), (second, other) in itertools.combinations(zip(rows, self.entries, strict=True), 2):
            if one.questions != other.questions:
                continue
            p = p_value(one.tally, other.tally)
            apart = p < LEVEL and beyond_seed_noise(one.tally, other.tally)
            if not apart:
                first["indistinguishable_from"].append(second["name"])
                second["indistinguishable_from"].append(first["name"])
            pairs.append(
                {key: first[key] for key in ("classes",) if key in first}
                | {"rows": [first["name"], second["name"]], "p": round(p, 4), "told_apart": apart}
                | {"difference": round(one.tally.score - other.tally.score, 4)}
            )
        return {
            "domain": self.study.domain.name,
            "protocol": "paper" if self.study.optimistic else "groups",
            "optimistic": self.study.optimistic,
            "method": self.method,
            "trials": self.study.trials,
            "seed": self.study.seed,
            "rows": rows,
            "pairs": pairs,
            "skipped": [each.heading() | {"reason": reason} for each, reason in self.skipped.items()],
            "warnings": self.warnings,
        }


def spent(costs: Sequence[Cost]) -> Row:
    """Mean times and trials of a row's fits, and the first fit's convergence."""
    return {
        "train_seconds": significant(np.mean([cost.train_s for cost in costs])),
        "predict_ms": significant(1000 * np.mean([cost.predict_s for cost in costs])),
        "trials": max(cost.trials for cost in costs),
        "history": [significant(value, 5) for value in costs[0].history],
    }


def significant(value: float | np.floating[Any], digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
