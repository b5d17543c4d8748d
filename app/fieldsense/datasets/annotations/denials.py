"""Excerpts of which somebody said only that a label is absent. They are labelled `untaught`."""

import dataclasses

from fieldsense.datasets.annotations.excerpts import Excerpt
from fieldsense.datasets.examples import UNTAUGHT, Dataset, Example
from fieldsense.model.background import BACKGROUND


def denied_in(example: Example) -> list[str]:
    """The labels that somebody said it does not hold."""
    selections = example.selections if isinstance(example, Excerpt) else ()
    return [each.label for each in selections if not each.present]


def denials_as_background(dataset: Dataset) -> Dataset:
    """For a model that has no other way to say "none of these"."""
    examples = [
        dataclasses.replace(each, label=BACKGROUND) if each.label == UNTAUGHT and denied_in(each) else each
        for each in dataset.examples
    ]
    return dataclasses.replace(dataset, examples=examples)
