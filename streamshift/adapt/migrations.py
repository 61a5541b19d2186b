"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamshift._engine import Snapshot, Upgrade, added, is_ours, renamed
from streamshift._parts.sample import DENSE_SLOTS, MAX_WIDTH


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


def _split_samples(arrays: dict[str, np.ndarray], prefix: str, dense: int) -> None:
    """Move the slots from `dense` on out of both domains' matrices, and into their tails."""
    for sample in f"{prefix}samples.source.", f"{prefix}samples.target.":
        head, rest = np.split(arrays[sample + "values"], [dense], axis=1)
        present_first = np.argsort(np.isnan(rest), axis=1, kind="stable")
        lengths = (~np.isnan(rest)).sum(axis=1, dtype=np.int32)
        present_first = present_first[:, : lengths.max()]
        arrays[sample + "values"] = head
        arrays[sample + "used"] = np.minimum(arrays[sample + "used"], dense)
        arrays[sample + "tail.lengths"] = lengths
        arrays[sample + "tail.slots"] = (dense + present_first).astype(np.int32)
        arrays[sample + "tail.values"] = np.take_along_axis(rest, present_first, axis=1)


def _narrow_ratio(prefix: str) -> Upgrade:
    """Rows were dense. A logistic ratio that was wider than now starts anew from its samples."""

    def step(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
        arrays, used = snapshot["arrays"], f"{prefix}coordinates.used"
        dense = DENSE_SLOTS if f"{prefix}method.losses" in arrays else MAX_WIDTH
        _split_samples(arrays, prefix, dense)
        if arrays[used][0] > dense:
            arrays[used], arrays[f"{prefix}targets_at_start"] = np.full(1, dense), np.zeros(1)
        snapshot["resized"] = True
        added(f"{prefix}long_tail")(snapshot, arguments)

    return step


def _narrow_replay(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    _split_samples(snapshot["arrays"], "replay.", DENSE_SLOTS)
    added("rounds")(snapshot, arguments)


_IMPORTANCE_NAMES = {
    "base.rivals": "base.candidates",
    "ratio.method.experts.wavy": "ratio.method.experts.fourier",
}

ALIGNED_NETWORK = renamed({"critic.verdict": "critic.output"}), added("generators")
ALIGNING = (renamed({"mapping": "base"}),)
DENSITY_RATIO: tuple[Upgrade, ...] = (_narrow_ratio(""),)
IMPORTANCE_WEIGHTED = (
    _set_clones_apart,
    renamed(_IMPORTANCE_NAMES),
    _narrow_ratio("ratio."),
    _narrow_replay,
)
LOGISTIC_RATIO = (renamed({"method.experts.wavy": "method.experts.fourier"}), *DENSITY_RATIO)
SELF_LABELING = (renamed({"guesser.steering": "labeler.log_factors", "guesser": "labeler"}),)
SOURCE_FREE = (
    _leave_the_models_workspace,
    renamed({"correction.opinions": "correction.probabilities"}),
)
