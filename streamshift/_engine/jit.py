"""Decorators that compile, and the disk cache behind them."""

from __future__ import annotations

import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

ENABLED = not numba.config.DISABLE_JIT

# No fastmath: sums keep their order, so every path gives the same bits and NaN stays visible.
_OPTIONS = {"error_model": "numpy"}


def inline(function: Function) -> Function:
    """Mark a small helper. It melts into compiled callers, and stays Python for the others."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Mark a heavy function or method. It is compiled once, kept on disk, and frees the GIL."""
    return cached(functools.partial(numba.njit, nogil=True), function)


def state(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple.

    A plain method is inlined. One marked `@kernel` is compiled once for all stacks.
    """
    for name, member in vars(cls).items():
        if callable(member) and not name.startswith("_"):
            _declare_method(name)
    return cls


@functools.cache
def _declare_method(name: str) -> None:
    def choose(self: Any, *args: Any) -> Callable[..., Any] | None:
        method = getattr(self.instance_class, name, None)
        if hasattr(method, "py_func"):
            return lambda self, *args: method(self, *args)  # type: ignore[misc]
        return method

    options = {"forceinline": True, **_OPTIONS}
    overload_method(numba.types.BaseNamedTuple, name, strict=False, jit_options=options)(choose)


def cached(decorator: Callable[..., Any], function: Any, variant: str = "") -> Any:
    """Apply a Numba decorator with a disk cache that notices edits to callees.

    Numba only watches the file that defines a function, so it would serve stale code after an
    edit to a callee. It names cache files after `__qualname__`, so a digest of the engine,
    the function's own folder and `variant` goes there.
    """
    own = sources(Path(function.__code__.co_filename).parent)
    digest = hashlib.sha256(f"{sources(Path(__file__).parent)}{own}{variant}".encode())
    renamed = types.FunctionType(
        function.__code__, function.__globals__, argdefs=function.__defaults__
    )
    renamed.__qualname__ = f"{function.__qualname__}_{digest.hexdigest()[:16]}"
    try:
        return decorator(cache=True, **_OPTIONS)(renamed)
    except RuntimeError:  # nowhere to write
        return decorator(**_OPTIONS)(renamed)


@functools.cache
def sources(folder: Path) -> str:
    """Digest the Python files of a folder."""
    files = sorted(folder.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
