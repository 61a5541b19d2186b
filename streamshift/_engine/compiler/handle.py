"""A state as a table of words, which compiled code reads by address.

Numba would pass a NamedTuple by value: thousands of arguments at each call in a stack, which
doubles the time to compile. A `Reference` is one pointer, and a field is read where it is used.
"""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Hashable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_getattr_generic, models, register_model
from numba.np.numpy_support import as_dtype

from streamshift._engine.compiler.lowering import make_array

_WORD = ir.IntType(64)

STATES: set[type] = set()
"""The NamedTuples that go by reference. Others stay tuples, and can be indexed and unpacked."""


class Handle:
    """Nested tuples of arrays and scalars, laid out as words that never change.

    Compiled code counts no references to the arrays. The handle keeps them alive instead.
    """

    def __init__(self, value: tuple[Any, ...]) -> None:
        words: list[int] = []
        self.value = value
        self.kind = _lay_out(value, words)  # says what `numba.typeof` would, far sooner
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data


def _lay_out(fields: tuple[Any, ...], words: list[int]) -> Hashable:
    kinds: list[Hashable] = [type(fields)]
    for field in fields:
        kind: Any = type(field)
        if kind is np.ndarray:
            if not field.flags.c_contiguous:
                raise TypeError("The arrays of a state must be C-contiguous.")
            words += field.ctypes.data, *field.shape
            kind = field.dtype.char, field.ndim
        elif isinstance(field, float):
            words += struct.unpack("q", struct.pack("d", field))
        elif isinstance(field, tuple):
            kind = _lay_out(field, words)
        else:
            words.append(field)
        kinds.append(kind)
    return tuple(kinds)


class Reference(types.Type):
    """The type of a state within a handle. It has the state's fields and methods."""

    def __init__(self, kind: Any) -> None:
        self.instance_class = kind.instance_class
        self.fields: dict[str, Any] = dict(zip(kind.fields, map(_by_reference, kind), strict=True))
        self.words = _count(kind)
        digest = hashlib.sha256(f"{self.instance_class}{self.fields}".encode()).hexdigest()
        super().__init__(f"{self.instance_class.__name__}_{digest[:16]}")

    @property
    def key(self) -> Any:
        return self.instance_class, self.name


def _by_reference(kind: Any) -> Any:
    cls = getattr(kind, "instance_class", None)
    if cls in STATES:
        return Reference(kind)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_by_reference(field) for field in kind], cls)
    return kind


def _count(kind: Any) -> int:
    """Give the words that a value of a type takes."""
    if isinstance(kind, Reference):
        return kind.words
    if isinstance(kind, types.BaseTuple):
        return sum(map(_count, kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        """Promise that all words can be read, so that reads may move out of branches and loops."""
        value.attributes.dereferenceable, value.attributes.align = 8 * self.fe_type.words, 8
        return value


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, first: Any, name: str) -> Any:
    earlier = list(kind.fields.values())[: list(kind.fields).index(name)]
    return _read(context, builder, kind.fields[name], first, sum(map(_count, earlier)))


def unpacker(kind: Any) -> Any:
    """Make the compiled function that turns the address of a `Handle` into a value of a type."""
    kind = _by_reference(kind)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _read(context, builder, kind, builder.inttoptr(args[0], _WORD.as_pointer()), 0)

    unpack = intrinsic(lambda typing, address: (kind(types.int64), generate))
    if isinstance(kind, Reference):  # so the cache follows the state's code, whoever imports this
        unpack.__module__ = kind.instance_class.__module__
    return unpack


def _read(context: Any, builder: Any, kind: Any, first: Any, offset: int) -> Any:
    def place(index: int) -> Any:
        return builder.gep(first, [_WORD(offset + index)], inbounds=True)

    def word(index: int, of: Any = _WORD) -> Any:
        value = builder.load(builder.bitcast(place(index), of.as_pointer()), align=8)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, Reference):
        return place(0)
    if isinstance(kind, types.BaseTuple):
        starts = np.cumsum([offset, *map(_count, kind)]).tolist()
        fields = [_read(context, builder, field, first, starts[i]) for i, field in enumerate(kind)]
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Float):
        return word(0, ir.DoubleType())
    if not isinstance(kind, types.Array):
        return context.cast(builder, word(0), types.int64, kind)
    shape = [word(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(as_dtype(kind.dtype).itemsize)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = word(0, context.get_data_type(kind.dtype).as_pointer())
    return make_array(builder, [cgutils.voidptr_t(None)] * 2, strides[-1], data, shape, strides)
