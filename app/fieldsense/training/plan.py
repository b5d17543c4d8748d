"""Settle what to train from a domain, a recipe and the user's overrides."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from fieldsense import __version__
from fieldsense.domains import domain_named
from fieldsense.domains.declaration import Domain
from fieldsense.errors import UsageError
from fieldsense.model.card import Card
from fieldsense.training.job import job_of
from fieldsense.training.options import RecipeOptions
from fieldsense.tuners.method import Method


@dataclass(frozen=True, kw_only=True)
class Plan:
    domain: Domain
    recipe: str
    features: str
    method: Method
    seed: int

    def card(self) -> Card:
        return {
            "trained_with": f"fieldsense {__version__}",
            "domain": self.domain.name,
            "summary": self.domain.summary,
            "recipe": self.recipe,
            "features": self.features,
            "learner": self.method.learner,
            "tuner": self.method.tuner,
            "seed": self.seed,
        }


def make_plan(domain: str, recipe: str = "best", **options: Any) -> Plan:
    """`options` are the other fields of `RecipeOptions`."""
    declared, chosen = domain_named(domain), RecipeOptions.of({"recipe": recipe, **options}, "a plan")
    features = chosen.features or declared.recipes[recipe].features
    if features not in declared.feature_names:
        choices = ", ".join(declared.feature_names)
        raise UsageError(f"{domain} has no features {features!r}; choose from {choices}")
    base = declared.recipes[recipe].method
    learner, tuner = chosen.learner or base.learner, chosen.tuner or base.tuner
    # A recipe's kernel goes with its learner, and its budget with its tuner.
    kernel = chosen.kernel or (base.kernel if learner == base.learner else "rbf")
    budget = base.budget if tuner == base.tuner else None
    method = dataclasses.replace(base, learner=learner, tuner=tuner, kernel=kernel, budget=budget)
    plan = Plan(domain=declared, recipe=recipe, features=features, method=method, seed=chosen.seed)
    job_of(declared).check(plan)
    return plan
