"""Decorators that compile, and the disk cache behind them."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import codegen, compiler, event
from numba.core.targetconfig import ConfigStack
from numba.core.typing import templates
from numba.extending import lower_builtin, register_jitable

from streamshift._engine.handle import STATES, Reference

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

ENABLED = not numba.config.DISABLE_JIT

BARE: dict[str, Any] = {"_nrt": False}
"""Turns reference counting off, here and in all helpers and methods that are called from here.

It is for code whose arrays come from a `Handle`, which have no count. Such code cannot allocate.
"""

# No fastmath: sums keep their order, so every path gives the same bits and NaN stays visible.
_OPTIONS = {"error_model": "numpy"}
_METHODS: dict[tuple[type, str], Any] = {}


class _Fragment(codegen.JITCodeLibrary):
    """A helper's code, which is only ever linked into its callers.

    Numba would optimize it and make machine code of it, again at every level of a stack.
    """

    codegen = types.SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _FragmentCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


HELPER: dict[str, Any] = {"forceinline": True, "pipeline_class": _FragmentCompiler}
"""The options of a function that melts into its callers."""


def inline(function: Function) -> Function:
    """Mark a small helper. It melts into compiled callers, and stays Python for the others."""
    register_jitable(no_cfunc_wrapper=True, **HELPER, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Mark a heavy function or method. It is compiled once, kept on disk, and frees the GIL."""
    return cached(numba.njit, function, nogil=True, _nrt=True, no_cfunc_wrapper=True)


def state(cls: Class) -> Class:
    """Let compiled code call the public methods of a NamedTuple.

    A plain method is inlined. One marked `@kernel` is compiled once for all stacks.
    """
    STATES.add(cls)
    for name, member in vars(cls).items():
        if callable(member) and not name.startswith("_"):
            _METHODS[cls, name] = member if hasattr(member, "py_func") else inline(member)
    return cls


@templates.infer_getattr
class _StateAttributes(templates.AttributeTemplate):
    """Types `state.method(...)` as `method(state, ...)`. Numba's own hook goes by name alone."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, this: Any, name: str) -> Any:
        method = _METHODS.get((this.instance_class, name))
        if method is None:
            return None
        if hasattr(method, "py_func") and not ConfigStack().top().nrt:
            method = _bare(method)

        class Call(templates.AbstractTemplate):
            key = (state, method)

            def generic(self, args: Any, keywords: Any) -> Any:
                function = self.context.resolve_value_type(method)
                return function.get_call_type(self.context, (this, *args), keywords).as_method()

        _lower_method(method)
        return numba.types.BoundFunction(Call, this)


@templates.infer_getattr
class _ReferenceAttributes(_StateAttributes):
    key = Reference

    def generic_resolve(self, this: Any, name: str) -> Any:
        return this.fields[name] if name in this.fields else super().generic_resolve(this, name)


@functools.cache
def _bare(method: Any) -> Any:
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **BARE}
    return cached(numba.njit, method.py_func, **options)


@functools.cache
def _lower_method(method: Any) -> None:
    @lower_builtin((state, method), numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        signature = function.get_call_type(context.typing_context, signature.args, {})
        return context.get_function(function, signature)(builder, args)


def cached(decorator: Callable[..., Any], function: Any, variant: str = "", **options: Any) -> Any:
    """Apply a Numba decorator with a disk cache that notices edits to callees.

    Numba only watches the file that defines a function, so it would serve stale code after an
    edit to a callee. It names cache files after `__qualname__`, so a digest of the engine,
    the function's own folder, `variant` and the settings goes there.
    """
    engine, own = Path(__file__).parent, Path(function.__code__.co_filename).parent
    settings = variant, options, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(f"{sources(engine)}{sources(own)}{settings}".encode())
    renamed = types.FunctionType(
        function.__code__, function.__globals__, argdefs=function.__defaults__
    )
    renamed.__qualname__ = f"{function.__code__.co_qualname}_{digest.hexdigest()[:16]}"
    options |= {"forceinline": False, **_OPTIONS}  # else it inherits that from a helper
    try:
        return decorator(cache=True, **options)(renamed)
    except RuntimeError:  # nowhere to write
        return decorator(**options)(renamed)


@functools.cache
def sources(folder: Path) -> str:
    """Digest the Python files of a folder, and of those of our packages that they import."""
    own = _read(folder)
    packages = sorted({*re.findall(r"^from streamshift\.(\w+)", own, re.MULTILINE)})
    imported = "".join(_read(Path(__file__).parents[1] / package) for package in packages)
    return hashlib.sha256((own + imported).encode()).hexdigest()


@functools.cache
def _read(folder: Path) -> str:
    return "".join(file.read_text("latin-1") for file in sorted(folder.glob("*.py")))


@contextlib.contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once, when the disk cache first fails to spare a compilation."""
    once = functools.cache(callback)

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            once()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
