"""Online learning for data that does not hold still."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamshift import (
        active,
        adapt,
        compat,
        conformal,
        custom,
        delayed,
        evaluate,
        imbalance,
        live,
        monitor,
        positive,
        report,
        semi,
        spark,
        stream,
        tracking,
        worlds,
    )
    from streamshift._engine import restore
    from streamshift._store import load, save

__all__ = [
    "active",
    "adapt",
    "compat",
    "conformal",
    "custom",
    "delayed",
    "evaluate",
    "imbalance",
    "live",
    "load",
    "monitor",
    "positive",
    "report",
    "restore",
    "save",
    "semi",
    "spark",
    "stream",
    "tracking",
    "worlds",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import each part at its first use, so that none pays for the others."""
    if name in ("load", "save"):
        return getattr(importlib.import_module("streamshift._store"), name)
    if name == "restore":
        return importlib.import_module("streamshift._engine").restore
    if name in __all__:
        return importlib.import_module(f"streamshift.{name}")
    raise AttributeError(f"module 'streamshift' has no attribute {name!r}")
