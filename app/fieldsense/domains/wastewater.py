"""Effluent phosphorus and ammonia from a treatment plant's readings."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.tuners.method import Budget, Method

DOMAIN = Domain(
    name="wastewater",
    title="Effluent forecast",
    summary="Effluent phosphorus and ammonia from a treatment plant's readings",
    icon="M12 3c3 4 6.5 7.5 6.5 11.5a6.5 6.5 0 0 1-13 0C5.5 10.5 9 7 12 3zM9 15a3 3 0 0 0 3 3",
    invitation="Drop your plant's export here",
    job="forecasting",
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
