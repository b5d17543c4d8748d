"""Measure several things in turn, so that a change in the machine's pace falls on all alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

OURS = "fieldsense"
Measure = Callable[[], float]


@dataclass(frozen=True)
class Race:
    """One row of the table. `figures` has ours and each peer's, in seconds or, by `unit`, in bytes."""

    work: str
    figures: Mapping[str, float]
    target: float
    unit: str = "s"

    def line(self) -> str:
        show = duration if self.unit == "s" else megabytes
        best, *others = sorted(self.figures.keys() - {OURS}, key=self.figures.__getitem__)
        ratio = self.figures[best] / self.figures[OURS]
        return table_line(
            self.work,
            show(self.figures[OURS]),
            "; ".join(f"{peer} {show(self.figures[peer])}" for peer in (best, *others)),
            f"{ratio:.1f}x",
            f"{self.target:g}x" + (", **missed**" if ratio < self.target else ""),
        )


def in_turn(measures: Mapping[str, Measure], rounds: int) -> dict[str, float]:
    """The median of each. Callers warm both sides first, by checking their answers."""
    taken = [[measure() for measure in measures.values()] for _ in range(rounds)]
    return dict(zip(measures, map(statistics.median, zip(*taken, strict=True)), strict=True))


def cpu(work: Callable[[], object]) -> Measure:
    return lambda: _elapsed(time.process_time, work)


def wall(work: Callable[[], object]) -> Measure:
    return lambda: _elapsed(time.perf_counter, work)


def duration(seconds: float) -> str:
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{float(f'{seconds:.3g}'):g} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def table_line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(*names: str) -> str:
    return f"\n{table_line(*names)}\n{'|---' * len(names)}|"


def _elapsed(clock: Callable[[], float], work: Callable[[], object]) -> float:
    started = clock()
    work()
    return clock() - started
