"""The one label that has a meaning: a model learns it, and a scan does not report it."""

BACKGROUND = "background"


def is_background(label: str) -> bool:
    return label.casefold() == BACKGROUND
