"""The classes that a model file may hold. Loading runs no code but their constructors."""

from __future__ import annotations

import sys
from typing import Any

from streamshift import custom
from streamshift._engine import Snapshot, public_class, public_name, rebuild, show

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


class NotImportedError(ValueError):
    def __str__(self) -> str:
        module, _, name = self.args[0].partition(":")
        return f"It holds a custom {show(name)}. Import {show(module)}, and load it from Python."


def stored_name(cls: type) -> str | None:
    """Give a name such as tracking.IDBD or, for a user's class, module:Class."""
    name = public_name(cls) or f"{cls.__module__}:{cls.__name__}"
    return name if _loadable(name) is cls else None


def _loadable(name: str) -> type | None:
    module, is_custom, member = name.partition(":")
    if not is_custom:
        return public_class(name) if name.partition(".")[0] in _PACKAGES else None
    found = vars(sys.modules[module]).get(member) if sys.modules.get(module) else None
    kinds = custom.Classifier, custom.Regressor, custom.Wrapper
    return found if isinstance(found, type) and issubclass(found, kinds) else None


def revive(name: str, arguments: dict[str, Any], snapshot: Snapshot) -> Any:
    if cls := _loadable(name):
        return rebuild(cls, arguments, snapshot)
    if ":" in name:
        raise NotImportedError(name)
    raise ValueError(f"it holds a {show(name)}, which may need a newer streamshift")
