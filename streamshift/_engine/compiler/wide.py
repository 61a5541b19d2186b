"""Integers of 128 bits, for sets of bits that outgrow a word. In Python they are plain integers.

Compiled code gets one as a `WideInt`. It takes & | ^ ~ - << >> == and !=, with another or with a
plain integer, and has a truth value.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

from streamshift._engine.compiler.native import lowest_bit

_WORD, _TWO_WORDS = ir.IntType(64), ir.IntType(128)


class WideInt(int):
    """Marks an integer from 0 to 2**127 that compiled code is to take in 128 bits."""

    @property
    def low(self) -> int:
        return self & 2**64 - 1

    @property
    def high(self) -> int:
        return self >> 64


class _WideType(types.Type):
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer) else None


_WIDE = _WideType("int128")
typeof_impl.register(WideInt)(lambda value, context: _WIDE)


@register_model(_WideType)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _WideType) -> None:
        super().__init__(manager, kind, _TWO_WORDS)


@unbox(_WideType)
def _unbox(kind: Any, value: Any, c: Any) -> Any:
    def word(name: str) -> Any:
        half = c.pyapi.object_getattr_string(value, name)
        bits = c.pyapi.long_as_ulonglong(half)
        c.pyapi.decref(half)
        return c.builder.zext(bits, _TWO_WORDS)

    return NativeValue(c.builder.or_(word("low"), c.builder.shl(word("high"), _TWO_WORDS(64))))


@lower_cast(types.Integer, _WideType)
def _widen(context: Any, builder: Any, kind: Any, wide: Any, value: Any) -> Any:
    return (builder.sext if kind.signed else builder.zext)(value, _TWO_WORDS)


def _define(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Have `emit(builder, *arguments)` compile a function that is given any wide integer."""

    def typer(a: Any, b: Any = None) -> Any:
        return result(*[_WIDE] * arity) if _WIDE in (a, b) else None

    type_callable(function)(lambda context: typer)
    lower_builtin(function, *[_WIDE] * arity)(lambda _, builder, __, values: emit(builder, *values))


def _trailing_zeros(builder: Any, value: Any) -> Any:
    return builder.trunc(builder.cttz(value, ir.IntType(1)(False)), _WORD)


for _name, _instruction in {
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "sub": "sub",
    "lshift": "shl",
    "rshift": "ashr",
}.items():
    for _form in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _form), 2, _WIDE, getattr(ir.IRBuilder, _instruction))
_define(operator.invert, 1, _WIDE, ir.IRBuilder.not_)
_define(operator.neg, 1, _WIDE, ir.IRBuilder.neg)
_define(operator.eq, 2, types.boolean, lambda builder, a, b: builder.icmp_signed("==", a, b))
_define(operator.ne, 2, types.boolean, lambda builder, a, b: builder.icmp_signed("!=", a, b))
_define(bool, 1, types.boolean, lambda builder, a: builder.icmp_signed("!=", a, a.type(0)))
_define(lowest_bit, 1, types.int64, _trailing_zeros)
