"""Effluent phosphorus and ammonia from a treatment plant's readings."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.tuners.method import Budget, Method

DOMAIN = Domain(
    name="wastewater",
    summary="Effluent phosphorus and ammonia from a treatment plant's readings",
    features={"readings": None, "history": None},
    recipes={
        "paper": Recipe(features="readings", method=Method("lssvm", "immune", budget=Budget(100, 300, 0.2))),
        "best": Recipe(features="history", method=Method("bp", "none")),
    },
    comparison=Comparison(
        baselines=(Method("lssvm", "none"), Method("rbf-network", "none")),
        split=PaperSplit(kind="readings", test_share=0.25, size=400),
        trials=120,
        best_seeds=1,
    ),
)
