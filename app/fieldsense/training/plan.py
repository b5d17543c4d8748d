"""Settle what to train from a domain, a recipe and the user's overrides."""

import contextlib
import dataclasses
from dataclasses import dataclass

from fieldsense import __version__
from fieldsense.datasets.examples import Dataset
from fieldsense.domains import domain_named
from fieldsense.domains.declaration import Domain
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.features.pixels import GreyPixels
from fieldsense.model.card import Card
from fieldsense.model.frontend import Frontend
from fieldsense.tuners.method import KERNEL_LEARNERS, Method, check_method, check_pattern_length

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
    if (chosen := declared.features[features]) and isinstance(chosen.extractor, GreyPixels):
        _check_for_pixels(method, chosen.extractor.side**2)
    return Plan(domain=declared, recipe=recipe, features=features, method=method, seed=seed)


def check_against_data(plan: Plan, dataset: Dataset) -> None:
    """Refuse what these labels rule out, from the first usable file and before the rest are read."""
    features = plan.domain.features[plan.features]
    if plan.method.learner != "synergetic" or features is None or features.extractor.learns:
        return
    frontend = Frontend(extractor=features.extractor, windowing=features.windowing)
    for example in dataset.examples:
        with contextlib.suppress(InputError, NotFoundError):
            if windows := frontend.extract(example.read(frontend)):
                check_pattern_length(windows[0].shape[1], len({each.label for each in dataset.examples}))
                return


def _check_for_pixels(method: Method, pixels: int) -> None:
    """Raw pixels suit only the learners that keep a few patterns for each class."""
    if method.learner in ("elm", "elm-adaboost", "bp"):
        reason = f"needs {pixels:,} weights for each hidden node, so it would take gigabytes and hours"
    elif method.learner in ("svm", "knn") or (
        method.learner in KERNEL_LEARNERS and method.kernel != "linear"
    ):
        reason = f"would copy the training photos into the model file, {pixels:,} values for each"
    else:
        return
    raise UsageError(
        f"on raw pixels, {method.learner} {reason}; choose other features, or synergetic, lvq, rbf-network, "
        "or kelm or lssvm with the linear kernel"
    )
