"""Settle what to compare from a domain's declaration and the user's options."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from fieldsense.domains import domain_named
from fieldsense.domains.declaration import Domain, Recipe
from fieldsense.errors import UsageError
from fieldsense.training.options import LAST_SEED, StudyOptions
from fieldsense.training.plan import Plan, make_plan
from fieldsense.tuners import Budget, Method

_SEEDS = 3


@dataclass(frozen=True)
class Contender:
    """One row of the table. `role` is paper, best or baseline."""

    role: str
    features: str
    method: Method
    seeds: range

    @property
    def name(self) -> str:
        """As `--row` takes it."""
        kernel = [self.method.kernel] if self.method.kernel != "rbf" else []
        return ":".join([self.features, self.method.learner, self.method.tuner, *kernel])

    def heading(self) -> dict[str, str]:
        method = {"learner": self.method.learner, "tuner": self.method.tuner}
        return {"name": self.name, "role": self.role, "features": self.features, **method}


@dataclass(frozen=True, kw_only=True)
class Study:
    """`seed` draws the folds. Each contender's own seeds vary only its learner and tuner."""

    domain: Domain
    contenders: tuple[Contender, ...]
    optimistic: bool
    class_counts: tuple[int, ...] | None
    """None leaves the choice to the domain."""
    trials: int
    seed: int

    def plan(self, contender: Contender) -> Plan:
        return Plan(
            domain=self.domain,
            recipe=contender.role,
            features=contender.features,
            method=contender.method,
            seed=self.seed,
        )


def make_study(domain: str, **options: Any) -> Study:
    """`options` are the fields of `StudyOptions`."""
    declared, chosen = domain_named(domain), StudyOptions.of(options, "a study")
    trials, seed = chosen.trials or declared.comparison.trials, chosen.seed
    contenders = []
    for recipe in [_parsed(declared, row) for row in chosen.rows] or _declared_rows(declared):
        role = next((name for name, own in declared.recipes.items() if own == recipe), "baseline")
        count = chosen.seeds or (declared.comparison.best_seeds if role == "best" else None) or _SEEDS
        if seed + count - 1 > LAST_SEED:
            raise UsageError(f"the last seed would be {seed + count - 1}, and none may be over {LAST_SEED}")
        budget = Budget(trials=trials, mutation=(recipe.method.budget or Budget()).mutation)
        method = dataclasses.replace(recipe.method, budget=budget)
        contenders.append(Contender(role, recipe.features, method, range(seed, seed + count)))
    return Study(
        domain=declared,
        contenders=tuple({each.name: each for each in contenders}.values()),
        optimistic=chosen.protocol == "paper",
        class_counts=tuple(chosen.classes) or None,
        trials=trials,
        seed=seed,
    )


def _declared_rows(domain: Domain) -> list[Recipe]:
    paper = domain.recipes["paper"]
    baselines = [Recipe(features=paper.features, method=method) for method in domain.comparison.baselines]
    return [paper, *baselines, domain.recipes["best"]]


def _parsed(domain: Domain, row: str) -> Recipe:
    """A row with a recipe's features and learner keeps that recipe's other settings."""
    names = [name.strip() for name in row.lower().split(":")]
    if len(names) == 1 and names[0] in domain.recipes:
        return domain.recipes[names[0]]
    if len(names) not in (3, 4) or not all(names):
        raise UsageError(f"a row is paper, best or FEATURES:LEARNER:TUNER[:KERNEL], not {row!r}")
    features, learner, tuner, kernel = [*names, "rbf"][:4]
    best = domain.recipes["best"]
    base = "best" if (features, learner) == (best.features, best.method.learner) else "paper"
    plan = make_plan(domain.name, base, features=features, learner=learner, tuner=tuner, kernel=kernel)
    return Recipe(features=features, method=plan.method)
