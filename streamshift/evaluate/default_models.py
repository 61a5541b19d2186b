"""The models that are compared by default."""

from __future__ import annotations

from typing import Any, NamedTuple

from streamshift import active, adapt, conformal, delayed, imbalance, positive, semi, tracking
from streamshift.evaluate.old_model import OldClassifier, OldRegressor

TASKS = {
    "classification": (tracking.TrackingClassifier, tracking.ConvergingClassifier),
    "regression": (tracking.TrackingRegressor, tracking.ConvergingRegressor),
}
CORRECTED, OLD = "corrected", "old"


class Lineup(NamedTuple):
    """Which default models to compare, and with what layers."""

    seed: int
    effort: str = "balanced"
    deadline: Any = None
    default_label: Any = None
    baseline: Any = None  # as `find_baseline` gives it
    level: float | None = None
    budget: float | None = None
    self_training: bool = False
    balanced: bool = False

    def models(self, task: str) -> dict[str, Any]:
        """Name the models. The verdict is on the first two."""
        for flag, is_set in ("--self-training", self.self_training), ("--balanced", self.balanced):
            if is_set and task != "classification":
                raise ValueError(
                    f"{flag} needs classes. Leave it out, or pass --task classification."
                )
        (tracker, converger), seed, budget = TASKS[task], self.seed, self.budget

        def learner(cls: Any = tracker) -> Any:
            return self.with_deadline(cls(effort=self.effort, seed=seed))

        def weighed(model: Any) -> Any:
            return imbalance.Balanced(model, seed=seed) if self.balanced else model

        models: dict[str, Any] = {}
        if self.baseline is not None:
            models[CORRECTED] = self.banded(adapt.OnlineCorrection(learner(), self.baseline))
            models[OLD] = (OldRegressor if task == "regression" else OldClassifier)(self.baseline)
        if budget is not None:
            for name, strategy in ("querying", None), ("random", "random"):
                models[name] = active.BudgetSampler(
                    weighed(learner()), budget, seed=seed, strategy=strategy
                )
        if self.balanced:
            models["balanced"] = self.banded(weighed(learner()))
        models["tracking"] = self.banded(learner())
        models["converging"] = self.banded(learner(converger))
        if self.self_training:
            model = weighed(semi.SelfTraining(learner(), seed=seed))
            models["self-training"] = (
                active.BudgetSampler(model, budget, seed=seed) if budget else self.banded(model)
            )
        return models

    def with_deadline(self, model: Any) -> Any:
        if self.deadline is None:
            return model
        return delayed.Deadline(model, self.deadline, self.default_label, seed=self.seed)

    def banded(self, model: Any) -> Any:
        return (
            model if self.level is None else conformal.Intervals(model, self.level, seed=self.seed)
        )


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
