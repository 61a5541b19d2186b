"""The decorators that mark code for compiling."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
from numba.core import ccallback, event
from numba.core.targetconfig import ConfigStack
from numba.core.typing import templates
from numba.extending import lower_builtin, register_jitable, typeof_impl

from streamshift._engine.compiler import cache, sources
from streamshift._engine.compiler.fragments import FragmentCache, FragmentCompiler
from streamshift._engine.compiler.handle import STATES, Handle, Reference, unpacker
from streamshift._engine.compiler.pipeline import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

ENABLED = not numba.config.DISABLE_JIT

BARE: dict[str, Any] = {"_nrt": False}
"""Turns reference counting off, here and in all helpers and methods that are called from here.

It is for code whose arrays come from a `Handle`, which have no count. Such code cannot allocate.
"""

# No fastmath: sums keep their order, so every path gives the same bits and NaN stays visible.
_OPTIONS = {"error_model": "numpy"}
_AHEAD: list[tuple[Any, tuple[Any, ...]]] = []
_METHODS: dict[tuple[type, str], Any] = {}


HELPER: dict[str, Any] = {"forceinline": True, "pipeline_class": FragmentCompiler}
"""The options of a function that melts into its callers."""


def inline(function: Function) -> Function:
    """Mark a small helper. It melts into compiled callers, and stays Python for the others."""
    sources.COMPILED.add(function)
    register_jitable(no_cfunc_wrapper=True, **HELPER, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Mark a heavy function or method. It is compiled once, kept on disk, and frees the GIL."""
    if not ENABLED:
        return function
    sources.digest(function.__module__)  # now, while the files are those that were imported
    return _Kernel(function)  # type: ignore[return-value]


def bare_kernel(function: Function) -> Function:
    """Mark a hot function that only Python calls. It counts no references, so cannot allocate."""
    return compiled(function, nogil=True, no_cfunc_wrapper=True, **BARE)


def brief_kernel(function: Function) -> Function:
    """Mark a `bare_kernel` that is over in a microsecond. It keeps the GIL, so it needs no lock."""
    return compiled(function, no_cfunc_wrapper=True, **BARE)


def ahead(function: Any, *examples: Any) -> None:
    """Compile a `bare_kernel` for some arguments with the first model, so no later call waits."""
    _AHEAD.append((function, examples))


@functools.cache
def compile_ahead() -> None:
    for function, examples in _AHEAD:
        function.compile(tuple(map(numba.typeof, examples)))


class PinnedState:
    """A state that Python hands to a kernel as one number, which is quick to pass and to compile.

    The kernel trusts its types. If the state is `like` another, they are checked against that.
    """

    def __init__(self, state: Any, like: PinnedState | None = None) -> None:
        self.state, self._handle = state, Handle(state)
        if like and like._handle.kind != self._handle.kind:
            raise TypeError(f"The fields of a {type(state).__name__} have the wrong types.")
        self.address = self._handle.address if ENABLED else state

    @staticmethod
    def opener(example: Any) -> Callable[[int], Any]:
        """Make the function by which a kernel gets a state of this type from its `address`."""
        return unpacker(numba.typeof(example)) if ENABLED else lambda state: state


class _Kernel:
    """Python calls a whole compiled function, and compiled code links a fragment."""

    def __init__(self, function: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function

    @functools.cached_property
    def whole(self) -> Any:
        return compiled(self.function, nogil=True, _nrt=True, no_cfunc_wrapper=True)

    def __call__(self, *arguments: Any) -> Any:
        return self.whole(*arguments)

    def __get__(self, instance: Any, owner: type) -> Any:
        return self if instance is None else types.MethodType(self.whole, instance)


@typeof_impl.register(_Kernel)
def _type_of_kernel(kernel: _Kernel, context: Any) -> Any:
    return numba.typeof(fragment(kernel, True))  # so a free kernel may allocate


@functools.cache
def fragment(function: Any, counts_references: bool) -> Any:
    """Make one version for all callers. Numba's overloads would make one for each set of flags."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": counts_references}
    if isinstance(function, _Kernel):
        return compiled(
            function.function, FragmentCache, pipeline_class=FragmentCompiler, **options
        )
    return numba.njit(**options, **HELPER, **_OPTIONS)(function)


def state(cls: Class) -> Class:
    """Let compiled code call the public methods of a NamedTuple.

    A plain method is inlined. One marked `@kernel` is compiled once for all its callers.
    A state that holds indices has a method `_is_sound`, which checks them when it is loaded.
    One that learns by slot has `_forget(fresh, slots)`, for the slots that new keys are to have.
    """
    STATES.add(cls)
    sources.digest(cls.__module__)  # now, while the files are those that were imported
    if "_is_sound" not in vars(cls):
        cls._is_sound = lambda self: True  # type: ignore[attr-defined]
    if "_forget" not in vars(cls):
        cls._forget = lambda self, fresh, slots: None  # type: ignore[attr-defined]
    for name, member in vars(cls).items():
        if callable(member) and not name.startswith("_"):
            _METHODS[cls, name] = member
    return cls


@templates.infer_getattr
class _StateAttributes(templates.AttributeTemplate):
    """Types `state.method(...)` as `method(state, ...)`. Numba's own hook goes by name alone."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, this: Any, name: str) -> Any:
        method = _METHODS.get((this.instance_class, name))
        if method is None:
            return None
        return _bound(this, fragment(method, ConfigStack().top().nrt))


@functools.cache
def _bound(this: Any, method: Any) -> Any:
    class Call(templates.AbstractTemplate):
        key = (state, method)

        def generic(self, args: Any, keywords: Any) -> Any:
            function = self.context.resolve_value_type(method)
            args = this, *map(numba.types.unliteral, args)  # or each constant gets a version
            return function.get_call_type(self.context, args, keywords).as_method()

    _lower_method(method)
    return numba.types.BoundFunction(Call, this)


@templates.infer_getattr
class _ReferenceAttributes(_StateAttributes):
    key = Reference

    def generic_resolve(self, this: Any, name: str) -> Any:
        return this.fields[name] if name in this.fields else super().generic_resolve(this, name)


@functools.cache
def _lower_method(method: Any) -> None:
    @lower_builtin((state, method), numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        signature = function.get_call_type(context.typing_context, signature.args, {})
        return context.get_function(function, signature)(builder, args)


def compiled(function: Any, disk: type = cache.DiskCache, **options: Any) -> Any:
    """Apply `numba.njit`, with our disk cache."""
    if not ENABLED:
        return function
    options |= {"forceinline": False, **_OPTIONS}  # else it inherits that from a helper
    dispatcher = numba.njit(**{"pipeline_class": Compiler} | options)(function)
    dispatcher._cache = disk(function, options)
    return dispatcher


def c_function(function: Any, signature: Any, kind: Any, **scope: Any) -> Any:
    """Compile a C function that some of its globals specialize, to a Numba type or a function."""
    options = {"forceinline": False, **_OPTIONS, **BARE}
    special = types.FunctionType(function.__code__, function.__globals__ | scope)
    is_type = isinstance(kind, numba.types.Type)
    disk = cache.DiskCache(function, options, kind) if is_type else cache.DiskCache(kind, options)
    special.__qualname__ = f"{function.__name__}_{disk.key(signature)}"  # its symbol's name
    parts = signature.args, signature.return_type
    result = ccallback.CFunc(special, parts, {}, options, Compiler)
    result._cache = disk
    result.compile()
    return result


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
