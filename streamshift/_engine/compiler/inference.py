"""Remembers the types that operators give. Numba would try each template again at each use."""

from __future__ import annotations

import functools
from typing import Any

from numba import types

_PURE_MODULES = "_operator", "builtins", "math"


class Remembering:
    """Stands in for Numba's typing context while one function's types are inferred."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        key = function.typing_key if isinstance(function, types.Function) else function
        if keywords or not (isinstance(key, str) or getattr(key, "__module__", 0) in _PURE_MODULES):
            return self._context.resolve_function_type(function, kinds, keywords)
        return _resolve(self._context, function, tuple(kinds))

    def resolve_setitem(self, *kinds: Any) -> Any:
        return _resolve_setitem(self._context, *kinds)


@functools.cache
def call_type(context: Any, function: Any, kinds: tuple[Any, ...]) -> tuple[Any, Any]:
    """Give the type of a Python function, and its signature for some arguments."""
    kind = context.resolve_value_type(function)
    return kind, kind.get_call_type(context, kinds, {})


@functools.cache
def _resolve(context: Any, function: Any, kinds: tuple[Any, ...]) -> Any:
    return context.resolve_function_type(function, kinds, {})


@functools.cache
def _resolve_setitem(context: Any, *kinds: Any) -> Any:
    return context.resolve_setitem(*kinds)
