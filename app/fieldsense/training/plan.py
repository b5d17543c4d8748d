"""Settle what to train from a domain, a recipe and the user's overrides."""

import dataclasses
from dataclasses import dataclass

from fieldsense import __version__
from fieldsense.domains import domain_named
from fieldsense.domains.declaration import Domain
from fieldsense.errors import UsageError
from fieldsense.model.card import Card
from fieldsense.tuners.method import Method, check_method

_SEEDS = range(2**32)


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
    if recipe not in declared.recipes:
        raise UsageError(f"{domain} has no recipe {recipe!r}; choose from {', '.join(declared.recipes)}")
    features = features or declared.recipes[recipe].features
    if features not in declared.features:
        raise UsageError(f"{domain} has no features {features!r}; choose from {', '.join(declared.features)}")
    if seed not in _SEEDS:
        raise UsageError(f"the seed must be a whole number from 0 to {_SEEDS[-1]}, not {seed}")
    base = declared.recipes[recipe].method
    method = dataclasses.replace(
        base,
        learner=learner or base.learner,
        tuner=tuner or base.tuner,
        # A recipe's kernel goes with its learner, and its budget with its tuner.
        kernel=kernel or (base.kernel if learner in (None, base.learner) else "rbf"),
        budget=base.budget if tuner in (None, base.tuner) else None,
    )
    check_method(method, regression=declared.forecasts)
    return Plan(domain=declared, recipe=recipe, features=features, method=method, seed=seed)
