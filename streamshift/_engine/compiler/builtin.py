"""Compiled functions that Python calls as it calls its own, with no wrapper and no frame between.

Those would cost a small model as much as its event does.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from streamshift._engine.compiler import jit

_SIGNATURE = types.int64(*[types.int64] * 4)
_FASTCALL_WITH_KEYWORDS = 0x82
_OBJECT = ctypes.py_object
_new_function = ctypes.PYFUNCTYPE(_OBJECT, ctypes.c_void_p, _OBJECT, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_new_method = ctypes.PYFUNCTYPE(_OBJECT, _OBJECT)(("PyInstanceMethod_New", ctypes.pythonapi))


class _Definition(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def make(function: Callable[..., int], bound: Any) -> Callable[..., Any]:
    """Compile `function(bound, arguments, count, keywords)`, which has objects by their addresses.

    It gives a new reference, or 0 once an error is set.
    """
    return _new_function(ctypes.addressof(_define(function)[0]), bound, None)


@functools.cache
def _define(function: Any) -> tuple[_Definition, Any]:
    compiled = jit.c_function(_outer, _SIGNATURE, function, _inner=_raising(function))
    name = function.__name__.encode()
    definition = _Definition(name, compiled.address, _FASTCALL_WITH_KEYWORDS)
    ctypes.pythonapi.Py_IncRef(_OBJECT(definition))  # its functions may outlive this module
    return definition, compiled


_inner: Any = None  # each C function has its own


def _outer(bound: int, arguments: int, count: int, keywords: int) -> int:
    return _inner(bound, arguments, count, keywords)


def _raising(function: Any) -> Any:
    """Hand a function's exceptions to Python. Numba's C functions would only print them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        inner = jit.fragment(function, False).get_compile_result(signature)
        context.add_linking_libs([inner.library])
        status, result = context.call_internal_no_propagate(builder, inner.fndesc, signature, args)
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.raise_error(builder, context.get_python_api(builder), status)
        return builder.select(status.is_error, result.type(0), result)

    return intrinsic(lambda typing, bound, arguments, count, keywords: (_SIGNATURE, generate))


class Replaceable:
    """A method whose function can be replaced, even for those who already hold it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._front: Any = functools.partial(function)
        functools.update_wrapper(self._front, function)
        vars(self._front)["__signature__"] = inspect.signature(function)  # River reads it
        self.function, self.method = function, _new_method(self._front)

    def replace(self, function: Callable[..., Any]) -> None:
        self._front.__setstate__((function, (), None, vars(self._front)))
