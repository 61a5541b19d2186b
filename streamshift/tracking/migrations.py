"""The steps from each stored version of a learner to the next."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamshift._engine import Snapshot, Upgrade, added, renamed


def _name_experts(*names: str) -> Upgrade:
    """Version 1 knew its experts only by their positions, and had other names for two fields."""
    rename = renamed({"panel.bank": "experts.linear", "panel": "experts"})

    def step(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
        rename(snapshot, arguments)
        snapshot["experts"] = list(names)

    return step


_CLASS_STEPS = [f"linear, step {step}" for step in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 32)]
_NUMBER_STEPS = [f"linear, step {step}" for step in (0.001, 0.004, 0.016, 0.06, 0.12, 0.25, 0.5, 1)]
_FORGETTING = [
    *("neighbors, horizon 20", "neighbors, horizon 500", "neighbors"),
    *("forest", "forest, short windows", "forest, long windows"),
]
_CONVERGING = "kalman, noise 0", "neighbors", "forest"
_RECENT_LABELS = [f"recent labels, span {span}" for span in (1, 5, 100)]
_FILTERS = [f"kalman, noise {noise}" for noise in ("1e-07", "1e-05", "0.001")]


def _add_refiner(*more: str) -> Upgrade:
    """Version 3 has boosted trees and text, which start with no say, and minds a label's age."""
    add = added("refiner", "lateness", "recent_rows", "experts.forest.losses", *more)

    def step(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
        add(snapshot, arguments)
        arrays = snapshot["arrays"]
        labels = arrays["lateness.labels"] = arrays["experts.neighbors.memory.added"]
        arrays["lateness.labels_then"] = np.repeat(labels, len(arrays["mixer.answers"]))
        arrays |= {"breaks.last": arrays["last"]} if "last" in arrays else {}
        snapshot["resized"] = True  # many classes have spare ones, and fewer linear weights

    return step


def _unwind_neighbors(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """Version 4 has a longer ring of neighbors, so the old one is laid out from its oldest row."""
    arrays, count = snapshot["arrays"], "experts.neighbors.memory.added"
    size = len(arrays["experts.neighbors.memory.values"])
    turn = -int(arrays[count][0]) % size if arrays[count][0] > size else 0
    for field in "points", "memory.outputs", "memory.values", "memory.weights":
        path = f"experts.neighbors.{field}"
        arrays[path] = np.roll(arrays[path], turn, axis=-1)
    arrays[count], snapshot["resized"] = np.minimum(arrays[count], size), True


_REFINE_CLASSES = _add_refiner()
_REFINE_NUMBERS = _add_refiner("repeat", "bounds", "breaks")

TRACKING_CLASSIFIER = (
    _name_experts(*_CLASS_STEPS, _FILTERS[1], *_FORGETTING, *_RECENT_LABELS),
    _REFINE_CLASSES,
    _unwind_neighbors,
)
CONVERGING_CLASSIFIER = (
    _name_experts(*_CLASS_STEPS, *_CONVERGING, "recent labels, span inf"),
    _REFINE_CLASSES,
)
TRACKING_REGRESSOR = (
    _name_experts(*_NUMBER_STEPS, *_FILTERS, *_FORGETTING, "last label"),
    _REFINE_NUMBERS,
)
CONVERGING_REGRESSOR = _name_experts(*_NUMBER_STEPS, *_CONVERGING), _REFINE_NUMBERS


def _add_episodes(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """Version 1 followed one episode, and took its rewards in the order in which they came."""
    snapshot["episodes"] = {"open": [], "awaited": [], "present": None, "dropped": 0}
    snapshot["episodes"] |= {"overlap": None, "has_overlapped": False}
    snapshot["lengths"] = [{}, 0]
    traces = (f"linear.rule.{name}" for name in ("latest", "uses", "leads", "averaged"))
    added("skipped", *traces)(snapshot, arguments)


TD = (_add_episodes,)
