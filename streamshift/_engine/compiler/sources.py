"""A digest of all the code that a module can compile, so that an edit to any of it is noticed."""

from __future__ import annotations

import functools
import hashlib
import inspect
import numbers
import sys
from typing import Any

import numpy as np

COMPILED: set[Any] = set()
"""The plain functions that compiled code may call."""

_ENGINE = "streamshift._engine"
_COMPILER = [
    f"{_ENGINE}.compiler.{name}"
    for name in ("jit", "fragments", "handle", "pipeline", "inference", "lowering")
]


@functools.cache
def digest(module: str) -> str | None:
    """Digest a module, and all that it can call in its own package or ours.

    It is None if a source cannot be had, as in a notebook.
    """
    roots = module.partition(".")[0], "streamshift"
    found: dict[str, str] = {}
    waiting = [module, *_COMPILER]
    while waiting:
        name = waiting.pop()
        if name not in found and name.partition(".")[0] in roots:
            try:
                found[name], used = _read(name)
            except (KeyError, OSError, TypeError):
                return None
            waiting += used
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


@functools.cache
def _read(name: str) -> tuple[str, list[str]]:
    """Digest a module's source and the constants that it imports, and list the modules it uses."""
    module = sys.modules[name]
    source = inspect.getsource(module)
    members = {key: value for key, value in vars(module).items() if f"\n{key} =" not in source}
    constants = [(key, value) for key, value in members.items() if _is_constant(value)]
    used = [home for value in members.values() if (home := _home(value))]
    return hashlib.sha256(repr((source, constants)).encode()).hexdigest(), used


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, numbers.Number | np.ndarray)


def _home(value: Any) -> str | None:
    """Name the module that defines a value, unless that is the engine's plain Python."""
    if inspect.ismodule(value):
        return value.__name__
    home = getattr(value, "__module__", None)
    is_plain = inspect.isfunction(value) or (inspect.isclass(value) and tuple not in value.__mro__)
    return None if is_plain and value not in COMPILED and str(home).startswith(_ENGINE) else home
