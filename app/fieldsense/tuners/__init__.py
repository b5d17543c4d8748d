"""Tuners minimise a function over a box. They know nothing of learners."""

from fieldsense.tuners.budget import Budget, Objective
from fieldsense.tuners.method import KERNEL_NAMES, LEARNER_NAMES, TUNER_NAMES, Method, check_method
from fieldsense.tuners.search import Box, SearchResult, minimise, planned_trials

__all__ = [
    "KERNEL_NAMES",
    "LEARNER_NAMES",
    "TUNER_NAMES",
    "Box",
    "Budget",
    "Method",
    "Objective",
    "SearchResult",
    "check_method",
    "minimise",
    "planned_trials",
]
