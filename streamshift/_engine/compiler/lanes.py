"""Eight numbers that are computed on at once: vector registers, or in Python a small array.

The compiler vectorizes only long loops, and no sum whose order is fixed. Lanes serve the short
loops over a row's features. They take + - * /, comparisons and `abs`, with lanes or a number.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8

Lanes = np.ndarray


def padded(count: int) -> int:
    """Round up to whole lanes."""
    return -(-count // WIDTH) * WIDTH


def zeros(*shape: int) -> np.ndarray:
    """Make an array that starts on a cache line, so that no lanes straddle two."""
    size = math.prod(shape)
    room = np.zeros(size + WIDTH)
    return room[-room.ctypes.data // room.itemsize % WIDTH :][:size].reshape(shape)


def filled(value: float | np.ndarray, *shape: int) -> np.ndarray:
    array = zeros(*shape)
    array[...] = value
    return array


def load(vector: np.ndarray, start: int) -> Lanes:
    return vector[start : start + WIDTH].copy()


def store(vector: np.ndarray, start: int, values: Lanes) -> None:
    vector[start : start + WIDTH] = values


def full(value: float) -> Lanes:
    return np.full(WIDTH, float(value))


def where(condition: Lanes, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
    return np.where(condition, then, otherwise)


def total(values: Lanes) -> float:
    """Add one half to the other, until one number is left."""
    return total(np.add(*np.split(values, 2))) if len(values) > 1 else values[0]


def bits(condition: Lanes) -> int:
    """Read a condition as a binary number, so that its last lane is the lowest bit."""
    return int(np.packbits(condition)[0])


class _Vector(types.Type):
    def __init__(self, element: ir.Type) -> None:
        super().__init__(f"lanes of {element}")
        self.machine_type = ir.VectorType(element, WIDTH)


_LANES, _MASK = _Vector(ir.DoubleType()), _Vector(ir.IntType(1))
_INDEX = ir.IntType(32)
_EITHER = _LANES, types.float64
_PAIRS = list(itertools.product(_EITHER, repeat=2))
_VECTOR = types.float64[::1]


@register_model(_Vector)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.machine_type)


def _define(function: Any, result: Any, signatures: Any, emit: Callable[..., Any]) -> None:
    """Have `emit(builder, *arguments)` compile a function. It gets floats as full lanes."""

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        kinds = tuple(types.unliteral(kind) for kind in (a, b, c) if kind is not None)
        return result(*kinds) if kinds in signatures else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            _spread(builder, value) if kind == types.float64 else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        if signature.args[0] == _VECTOR:
            values[:2] = [_address(context, builder, *values[:2])]
        return emit(builder, *values)

    type_callable(function)(lambda context: typer)
    for kinds in signatures:
        lower_builtin(function, *kinds)(lower)


def _address(context: Any, builder: Any, vector: Any, start: Any) -> Any:
    array = context.make_array(_VECTOR)(context, builder, vector)
    for lane in (0, WIDTH - 1) if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, builder.add(start, start.type(lane)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _LANES.machine_type.as_pointer())


def _shuffle(builder: Any, values: Any, order: Any) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(_INDEX, len(order))(list(order)))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_LANES.machine_type(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _total(builder: Any, values: Any) -> Any:
    while half := values.type.count // 2:
        halves = (_shuffle(builder, values, range(start, start + half)) for start in (0, half))
        values = builder.fadd(*halves)
    return builder.extract_element(values, _INDEX(0))


def _bits(builder: Any, condition: Any) -> Any:
    last_first = _shuffle(builder, condition, range(WIDTH)[::-1])
    return builder.zext(builder.bitcast(last_first, ir.IntType(WIDTH)), ir.IntType(64))


def _absolute(builder: Any, values: Any) -> Any:
    kind = ir.FunctionType(values.type, [values.type])
    fabs = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{WIDTH}f64")
    return builder.call(fabs, [values])


def _store(builder: Any, address: Any, values: Any) -> None:
    builder.store(values, address, align=8)


_define(load, _LANES, [(_VECTOR, types.int64)], lambda builder, at: builder.load(at, align=8))
_define(store, types.none, [(_VECTOR, types.int64, _LANES)], _store)
_define(full, _LANES, [(types.float64,)], lambda builder, values: values)
_define(where, _LANES, [(_MASK, *pair) for pair in _PAIRS], ir.IRBuilder.select)
_define(total, types.float64, [(_LANES,)], _total)
_define(bits, types.int64, [(_MASK,)], _bits)
_define(abs, _LANES, [(_LANES,)], _absolute)
for _name, _emit in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    for _prefix in "", "i":
        _define(
            getattr(operator, _prefix + _name), _LANES, _PAIRS[:3], getattr(ir.IRBuilder, _emit)
        )
for _compare, _sign in (operator.lt, "<"), (operator.gt, ">"):
    _define(_compare, _MASK, _PAIRS[:3], lambda b, x, y, sign=_sign: b.fcmp_ordered(sign, x, y))
