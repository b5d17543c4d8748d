"""A labelled set of files."""

from dataclasses import dataclass, field
from pathlib import Path

from fieldsense.model.card import Credit
from fieldsense.model.frontend import Frontend, Signal

UNTAUGHT = "untaught"
"""The label of files that a model should learn to refuse, such as species that it is not meant to name."""
SYNTHETIC = "synthetic"
"""The source of simulated files, which are learnt but count in no figure."""


@dataclass(frozen=True, kw_only=True)
class Example:
    """One labelled file. Examples of one `group` always stay on one side of a split."""

    path: Path
    name: str
    label: str
    group: str
    source: str = ""
    """The corpus, site or recordist that it comes from, if that is known."""
    also: frozenset[str] = frozenset()
    """Other labels that are heard in the same sound."""

    def read(self, frontend: Frontend) -> Signal:
        return frontend.read(self.path)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    examples: list[Example]
    grouped_by: str = "file"
    pixel_size_m: float | None = None
    credits: list[Credit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
