"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Snapshot, is_ours, renamed


def _set_clones_apart(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """Version 1 held the arrays of the model's clones among its own."""
    arrays = snapshot["arrays"]
    clones = [
        {path.removeprefix(prefix): arrays[path] for path in arrays if path.startswith(prefix)}
        for prefix in ("learner.rivals.none.", "learner.rivals.full.")
    ]
    if arguments["flattening"] == "auto" and is_ours(arguments["model"]):
        snapshot["clones"] = [{"version": 1, "arrays": each} for each in clones]
        snapshot["arrays"] = {p: arrays[p] for p in arrays if not p.startswith("learner.rivals.")}
    renamed({"learner": "base"})(snapshot, arguments)


def take_pickled_clones(model: Any, clones: list[Any]) -> None:
    """A pickle of version 1 brings the clones of a River model last, as its state."""
    for own, trained in zip(model._clones, clones, strict=True):
        own.__dict__ = trained.__dict__


def _leave_the_models_workspace(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """Version 1 had the features, classes and pending events of its model."""
    if is_ours(arguments["model"]):
        snapshot["workspace"] = arguments["model"]._space.snapshot()
    renamed({"base": "model"})(snapshot, arguments)


_IMPORTANCE_NAMES = {
    "base.rivals": "base.candidates",
    "ratio.method.experts.wavy": "ratio.method.experts.fourier",
}

ALIGNED_NETWORK = (renamed({"critic.verdict": "critic.output"}),)
ALIGNING = (renamed({"mapping": "base"}),)
IMPORTANCE_WEIGHTED = _set_clones_apart, renamed(_IMPORTANCE_NAMES)
LOGISTIC_RATIO = (renamed({"method.experts.wavy": "method.experts.fourier"}),)
SELF_LABELING = (renamed({"guesser.steering": "labeler.log_factors", "guesser": "labeler"}),)
SOURCE_FREE = (
    _leave_the_models_workspace,
    renamed({"correction.opinions": "correction.probabilities"}),
)
