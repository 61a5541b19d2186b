"""The models that are compared by default."""

from __future__ import annotations

from typing import Any

from streamshift import active, semi, tracking

TASKS = {
    "classification": (tracking.TrackingClassifier, tracking.ConvergingClassifier),
    "regression": (tracking.TrackingRegressor, tracking.ConvergingRegressor),
}


def lineup(
    task: str, seed: int, budget: float | None = None, self_training: bool = False
) -> dict[str, Any]:
    """Name the models. The verdict is on the first two."""
    tracker, converger = TASKS[task]
    models: dict[str, Any] = {}
    if budget is not None:
        for name, strategy in ("querying", None), ("random", "random"):
            models[name] = active.BudgetSampler(
                tracker(seed=seed), budget, seed=seed, strategy=strategy
            )
    models |= {"tracking": tracker(seed=seed), "converging": converger(seed=seed)}
    if self_training:
        if task != "classification":
            raise ValueError("Self-training needs classes. Leave out --self-training.")
        model = semi.SelfTraining(tracker(seed=seed), seed=seed)
        models["self-training"] = (
            active.BudgetSampler(model, budget, seed=seed) if budget else model
        )
    return models
