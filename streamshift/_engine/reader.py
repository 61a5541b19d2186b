"""Reads a dict into a row in compiled code. Whatever is unusual is left to `values.clean_row`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler import native
from streamshift._engine.compiler.jit import state
from streamshift._engine.features import FeatureSlots
from streamshift._engine.row import Row
from streamshift._engine.values import MAX_MAGNITUDE

_REMEMBERED_KEYS = 1024


class Types(NamedTuple):
    """The addresses of the exact types whose methods run no user's code."""

    of_dict: int = id(dict)
    of_str: int = id(str)
    of_none: int = id(type(None))
    of_float: int = id(float)
    of_int: int = id(int)
    of_bool: int = id(bool)
    of_float64: int = id(np.float64)
    of_float32: int = id(np.float32)
    of_int64: int = id(np.int64)


@state
class Reader(NamedTuple):
    """Walks a dict through CPython's own functions, so its callers must hold the GIL."""

    types: Types
    numbers: int  # the addresses of the two dicts of a `FeatureSlots`
    categories: int
    keys: np.ndarray  # the address of the key that was last seen at each position of a dict
    slots: np.ndarray  # and its slot as a number
    cursor: np.ndarray  # where PyDict_Next writes its position, key and value

    @classmethod
    def build(cls, features: FeatureSlots, capacity: int) -> Reader:
        # The array of objects owns a reference to each key, so no other can take its address.
        owner = np.full(min(2 * capacity, _REMEMBERED_KEYS), _Addresses, object)
        return cls(
            Types(),
            id(features.numbers),
            id(features.categories),
            np.asarray(_Addresses(owner)),
            np.full(len(owner), -1, np.int64),
            np.zeros(3, np.int64),
        )

    def _forget(self) -> None:
        """Drop the remembered keys, whose slots have changed."""
        self.keys.base.owner[:] = _Addresses  # type: ignore[union-attr]

    def read(self, x: int, row: Row, learning: bool) -> bool:
        """Make the dict at an address the row, or give up. Learning gives up on a new key."""
        if native.type_of(x) != self.types.of_dict:
            return False
        self.cursor[0] = 0
        cursor = np.int64(self.cursor.ctypes.data)
        position = 0
        usual = True
        while usual and native.dict_next(x, cursor, cursor + 8, cursor + 16):
            key, item = self.cursor[1], self.cursor[2]
            is_text = native.type_of(item) == self.types.of_str
            value = 1.0 if is_text else self.number(item)
            if abs(value) <= MAX_MAGNITUDE:
                slot = self.category_slot(key, item) if is_text else self.slot(key, position)
                if 0 <= slot < len(row.values):
                    row.put(slot, value)
                else:
                    other_kind = self.numbers if is_text else self.categories
                    usual = slot == -1 and not learning and not native.dict_get(other_kind, key)
            else:
                usual = math.isnan(value)
            position += 1
        row.seal()
        return usual

    def number(self, item: int) -> float:
        """Give a number, NaN for a missing value, and infinity for anything else."""
        kind, types = native.type_of(item), self.types
        if kind == types.of_float or kind == types.of_float64:
            return native.float_value(item)
        if kind == types.of_int or kind == types.of_bool:
            value = native.int_as_float(item)
            if value == -1.0 and native.error_occurred():
                native.clear_error()
                return math.inf
            return value
        if kind == types.of_float32 or kind == types.of_int64:
            return native.as_float(item)
        return math.nan if kind == types.of_none else math.inf

    def label(self, y: int, codes: int) -> float:
        """Like `number`, and if `codes` is the address of a dict of classes, look it up there."""
        is_text = native.type_of(y) == self.types.of_str
        value = math.inf if is_text else self.number(y)
        if codes and (is_text or math.isfinite(value)):
            code = native.dict_get(codes, y)
            return native.float_value(code) if code else math.inf
        return value

    def write(self, out: np.ndarray, codes: int, probabilities: int) -> bool:
        """Put each class's output into the dict at an address. It fails only for lack of memory."""
        self.cursor[0] = 0
        cursor = np.int64(self.cursor.ctypes.data)
        for output in range(len(out)):
            if native.dict_next(codes, cursor, cursor + 8, cursor + 16):
                value = native.new_float(out[output])
                failed = not value or native.dict_set(probabilities, self.cursor[1], value) != 0
                native.release(value)
                if failed:
                    native.clear_error()
                    return False
        return True

    def slot(self, key: int, position: int) -> int:
        """Give a number's slot, -1 if it has none, and -2 for a name of an unusual type."""
        remembered = position < len(self.keys)
        if remembered and self.keys[position] == key:
            return self.slots[position]
        if not self.is_plain(key):
            return -2
        found = native.dict_get(self.numbers, key)
        if not found:
            return -1
        slot = native.as_index(found)
        if remembered:
            native.retain(key)
            native.release(self.keys[position])
            self.keys[position], self.slots[position] = key, slot
        return slot

    def category_slot(self, key: int, category: int) -> int:
        if not self.is_plain(key):
            return -2
        table = native.dict_get(self.categories, key)
        found = native.dict_get(table, category) if table else 0
        return native.as_index(found) if found else -1

    def is_plain(self, key: int) -> bool:
        kind = native.type_of(key)
        return kind == self.types.of_str or kind == self.types.of_int


class _Addresses:
    """Shows the memory of an array of objects as integers, and keeps that array alive."""

    def __init__(self, owner: np.ndarray) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": owner.shape,
            "typestr": np.dtype(np.int64).str,
            "data": (owner.ctypes.data, False),
        }
