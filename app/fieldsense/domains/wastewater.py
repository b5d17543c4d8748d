"""Effluent phosphorus and ammonia from a treatment plant's readings."""

from fieldsense.domains.declaration import Domain, Recipe
from fieldsense.tuners.method import Budget, Method

DOMAIN = Domain(
    name="wastewater",
    summary="Effluent phosphorus and ammonia from a treatment plant's readings",
    features={"readings": None, "history": None},
    recipes={
        "paper": Recipe(features="readings", method=Method("lssvm", "immune", budget=Budget(100, 300, 0.2))),
        "best": Recipe(features="history", method=Method("bp", "none")),
    },
)
