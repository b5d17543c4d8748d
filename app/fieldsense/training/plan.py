"""Settle what to train from a domain, a recipe and the user's overrides."""

import dataclasses
from dataclasses import dataclass

from fieldsense import __version__
from fieldsense.domains import domain_named
from fieldsense.domains.declaration import Domain
from fieldsense.errors import UsageError
from fieldsense.model.card import Card
from fieldsense.training.job import job_of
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


def make_plan(
    domain: str,
    recipe: str = "best",
    *,
    features: str | None = None,
    learner: str | None = None,
    tuner: str | None = None,
    kernel: str | None = None,
    seed: int = 0,
) -> Plan:
    declared = domain_named(domain)
    features = features or declared.recipes[recipe].features
    if features not in declared.feature_names:
        choices = ", ".join(declared.feature_names)
        raise UsageError(f"{domain} has no features {features!r}; choose from {choices}")
    base = declared.recipes[recipe].method
    method = dataclasses.replace(
        base,
        learner=learner or base.learner,
        tuner=tuner or base.tuner,
        # A recipe's kernel goes with its learner, and its budget with its tuner.
        kernel=kernel or (base.kernel if learner in (None, base.learner) else "rbf"),
        budget=base.budget if tuner in (None, base.tuner) else None,
    )
    plan = Plan(domain=declared, recipe=recipe, features=features, method=method, seed=seed)
    job_of(declared).check(plan)
    return plan
