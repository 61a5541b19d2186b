"""The classes that a model file may hold. Loading runs no code but their constructors."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Snapshot, public_class, rebuild, show

_PACKAGES = (
    "active",
    "adapt",
    "conformal",
    "delayed",
    "imbalance",
    "monitor",
    "positive",
    "semi",
    "tracking",
)


def loadable(name: str) -> type | None:
    """Find an estimator or a step-size rule by its public name, such as tracking.IDBD."""
    return public_class(name) if name.partition(".")[0] in _PACKAGES else None


def revive(name: str, arguments: dict[str, Any], snapshot: Snapshot) -> Any:
    if not (cls := loadable(name)):
        raise ValueError(f"it holds a {show(name)}, which may need a newer streamshift")
    return rebuild(cls, arguments, snapshot)
