"""A learner with its tuner, by name, and the combinations that can work."""

from dataclasses import dataclass

from fieldsense.errors import UsageError
from fieldsense.scorers.kernels import KERNEL_NAMES as KERNEL_NAMES
from fieldsense.tuners.budget import Budget as Budget

KERNEL_LEARNERS = ("kelm", "lssvm", "svm")
LEARNER_NAMES = (*KERNEL_LEARNERS, "elm", "elm-adaboost", "synergetic", "knn", "bp", "lvq", "rbf-network")
TUNER_NAMES = ("krill", "immune", "pso", "ga", "aco", "grid", "none")
REGRESSORS = ("kelm", "lssvm", "elm", "bp", "rbf-network")


@dataclass(frozen=True)
class Method:
    """`balanced` weights all classes equally. `max_support` caps the rows that a model stores."""

    learner: str
    tuner: str
    kernel: str = "rbf"
    budget: Budget | None = None
    balanced: bool = False
    max_support: int | None = None


def check_method(method: Method, regression: bool = False) -> None:
    """Raise UsageError, with the reason, unless `method` can be trained."""
    for role, name, names in (
        ("learner", method.learner, LEARNER_NAMES),
        ("tuner", method.tuner, TUNER_NAMES),
        ("kernel", method.kernel, KERNEL_NAMES),
    ):
        if name not in names:
            raise UsageError(f"there is no {role} named {name!r}; choose from {', '.join(names)}")
    if method.kernel != "rbf" and method.learner not in KERNEL_LEARNERS:
        raise UsageError(
            f"{method.learner} has no choice of kernel; the {method.kernel} kernel needs one of "
            f"{', '.join(KERNEL_LEARNERS)}"
        )
    if method.learner == "synergetic" and method.tuner == "grid":
        raise UsageError(
            "the synergetic network has a parameter for every class, too many for a grid; "
            "tune it with pso, or choose none for balanced parameters"
        )
    if method.max_support is not None and method.max_support < 2:
        raise UsageError(f"a model needs 2 or more support rows, not {method.max_support}")
    if regression and method.learner not in REGRESSORS:
        reason = (
            "would copy rows of the table into the model file"
            if method.learner in ("svm", "knn")
            else "chooses between classes and cannot forecast a number"
        )
        raise UsageError(f"{method.learner} {reason}; choose from {', '.join(REGRESSORS)}")


def check_pattern_length(features: int, classes: int) -> None:
    """Centred prototypes are independent, as the adjoints need, only with more features than classes."""
    if features <= classes:
        raise UsageError(
            f"the synergetic network needs more features than labels, and there are {features} features for "
            f"{classes} labels; choose other features, or another learner such as kelm"
        )
