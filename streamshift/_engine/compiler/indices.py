"""A range whose numbers the compiler knows are not negative.

Numba lets negative indices wrap. Unless it can rule that out, a loop over a stretch of an array
becomes gathers and scatters, which are several times slower.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    overload,
    register_model,
)


def indices(start: int, stop: int, step: int) -> range:
    """Give `range(start, stop, step)`, for a start that is not negative and a positive step."""
    return range(start, stop, step)


class _Indices(types.SimpleIterableType):
    pass


class _Cursor(types.SimpleIteratorType):
    pass


_CURSOR = _Cursor("index_cursor", types.int64)
_INDICES = _Indices("indices", _CURSOR)


@register_model(_Indices)
@register_model(_Cursor)
class _IndicesModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        start = types.EphemeralPointer(types.int64) if kind == _CURSOR else types.int64
        fields = [("start", start), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, fields)


make_attribute_wrapper(_Indices, "start", "start")
make_attribute_wrapper(_Indices, "stop", "stop")


@intrinsic
def _make(typing: Any, start: Any, stop: Any, step: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, args)

    return _INDICES(types.int64, types.int64, types.int64), generate


overload(indices, strict=False, jit_options={"forceinline": True})(
    lambda start, stop, step: lambda start, stop, step: _make(start, stop, step)
)


@lower_builtin("getiter", _INDICES)
def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start, stop, step = cgutils.unpack_tuple(builder, args[0], 3)
    position = cgutils.alloca_once_value(builder, start)
    return cgutils.make_anonymous_struct(builder, [position, stop, step])


@lower_builtin("iternext", _CURSOR)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    position, stop, step = cgutils.unpack_tuple(builder, args[0], 3)
    index = builder.load(position)
    builder.assume(builder.icmp_signed(">=", index, index.type(0)))
    result.set_valid(builder.icmp_signed("<", index, stop))
    result.yield_(index)
    builder.store(builder.add(index, step, flags=["nsw", "nuw"]), position)
