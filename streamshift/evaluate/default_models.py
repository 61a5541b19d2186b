"""The models that are compared by default."""

from __future__ import annotations

from typing import Any

from streamshift import active, imbalance, positive, semi, tracking

TASKS = {
    "classification": (tracking.TrackingClassifier, tracking.ConvergingClassifier),
    "regression": (tracking.TrackingRegressor, tracking.ConvergingRegressor),
}


def default_models(
    task: str,
    seed: int,
    budget: float | None = None,
    self_training: bool = False,
    balanced: bool = False,
) -> dict[str, Any]:
    """Name the models. The verdict is on the first two."""
    for flag, is_set in ("--self-training", self_training), ("--balanced", balanced):
        if is_set and task != "classification":
            raise ValueError(f"{flag} needs classes. Leave it out, or pass --task classification.")
    tracker, converger = TASKS[task]

    def weighed(model: Any) -> Any:
        return imbalance.Balanced(model, seed=seed) if balanced else model

    models: dict[str, Any] = {}
    if budget is not None:
        for name, strategy in ("querying", None), ("random", "random"):
            models[name] = active.BudgetSampler(
                weighed(tracker(seed=seed)), budget, seed=seed, strategy=strategy
            )
    if balanced:
        models["balanced"] = weighed(tracker(seed=seed))
    models |= {"tracking": tracker(seed=seed), "converging": converger(seed=seed)}
    if self_training:
        model = weighed(semi.SelfTraining(tracker(seed=seed), seed=seed))
        models["self-training"] = (
            active.BudgetSampler(model, budget, seed=seed) if budget else model
        )
    return models


def value_models(discount: float) -> dict[str, Any]:
    """A table's episodes are known to end, or else nothing is scored, so they may be long."""
    steps: dict[str, Any] = {"tracking": tracking.Swift(), "converging": tracking.Decaying()}
    return {
        name: tracking.TD(step, discount=discount, max_length=100_000)
        for name, step in steps.items()
    }


def positive_only_models(seed: int) -> dict[str, Any]:
    return {
        "positive-only": positive.PositiveUnlabeled(seed=seed),
        "assume-negative": positive.PositiveUnlabeled(method="assume_negative", seed=seed),
    }


def single_positive_models() -> dict[str, Any]:
    return {
        "single-positive": positive.SinglePositive(),
        "assume-negative": positive.SinglePositive("assume_negative"),
    }
