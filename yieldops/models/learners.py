"""The learners: one declaration each."""

from dataclasses import dataclass, field
from typing import Any, Literal

from yieldops.errors import InputError


@dataclass(frozen=True)
class Learner:
    """Unless it `copies` a column, a learner also carries over the level of recent harvests."""

    response: Literal["lines", "curves"] | None = None
    tree_rounds: int = 0
    tree_settings: dict[str, Any] = field(default_factory=dict)
    copies: str | None = None

    @property
    def is_baseline(self) -> bool:
        """Whether it forecasts without looking at the season."""
        return not (self.response or self.tree_rounds)


AUTO, DEFAULT, DEFAULT_BASELINE = "auto", "process+xgboost", "recent-harvests"
LEARNERS = {
    DEFAULT: Learner("curves", 60, {"max_depth": 4, "eta": 0.05, "min_child_weight": 50, "lambda": 100}),
    "process": Learner("curves"),
    "ridge": Learner("lines"),
    "xgboost": Learner(None, 150, {"max_depth": 4, "eta": 0.05, "min_child_weight": 5, "lambda": 10}),
    "random-forest": Learner(
        None, 1, {"max_depth": 8, "eta": 1, "min_child_weight": 3, "num_parallel_tree": 100}
    ),
    DEFAULT_BASELINE: Learner(),
    "trend": Learner(copies="trend_kg_ha"),
    "5-year-mean": Learner(copies="mean5_kg_ha"),
    "last-harvest": Learner(copies="last_kg_ha"),
}
BASELINES = [name for name, learner in LEARNERS.items() if learner.is_baseline]


def candidates(learner: str) -> list[str]:
    """What a choice of learner may end up as, the preferred one first."""
    if learner != AUTO and learner not in LEARNERS:
        raise InputError(f"there is no learner {learner!r}; choose from {', '.join([AUTO, *LEARNERS])}")
    return list(dict.fromkeys([DEFAULT if learner == AUTO else learner, *BASELINES]))
