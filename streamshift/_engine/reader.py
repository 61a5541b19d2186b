"""Reads a dict into a row in compiled code. Whatever is unusual is left to `values.clean_row`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler import dicts, native
from streamshift._engine.compiler.indices import indices
from streamshift._engine.compiler.jit import kernel, state
from streamshift._engine.features import SHORT_TEXT, FeatureSlots
from streamshift._engine.row import MAX_TEXT, Row
from streamshift._engine.values import MAX_MAGNITUDE

_REMEMBERED_KEYS = 1024
UNUSUAL = -(2**40)
"""Keeps a count of keys negative, for a row that only Python can read."""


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
    """Walks a dict and calls CPython's own functions, so its callers must hold the GIL."""

    types: Types
    numbers: int  # the addresses of the dicts of a `FeatureSlots`
    categories: int
    coded: int
    texts: int
    declared: int
    keys: np.ndarray  # the address of the key that was last seen at each position of a dict
    slots: np.ndarray  # and its slot as a number
    cursor: np.ndarray  # where PyDict_Next writes its position, key and value; a text's size

    @classmethod
    def build(cls, features: FeatureSlots, capacity: int) -> Reader:
        # The array of objects owns a reference to each key, so no other can take its address.
        owner = np.full(min(2 * capacity, _REMEMBERED_KEYS), _Addresses, object)
        return cls(
            Types(),
            id(features.numbers),
            id(features.categories),
            id(features.coded),
            id(features.texts),
            id(features.declared),
            np.asarray(_Addresses(owner)),
            np.full(len(owner), -1, np.int64),
            np.zeros(4, np.int64),
        )

    def _drop_keys(self) -> None:
        """Drop the remembered keys, whose slots have changed."""
        self.keys.base.owner[:] = _Addresses  # type: ignore[union-attr]

    @kernel
    def read(self, x: int, row: Row) -> int:
        """Make the dict at an address the row, and count the values that have no slot."""
        if native.type_of(x) != self.types.of_dict:
            return UNUSUAL
        self.cursor[0] = 0
        cursor = np.int64(self.cursor.ctypes.data)
        unknown, has_coded = 0, native.dict_size(self.coded) != 0
        row.clear_texts()
        while unknown >= 0:
            if not has_coded:
                self.read_familiar(x, row)
            if not native.dict_next(x, cursor, cursor + 8, cursor + 16):
                break
            position, key, item = self.cursor[0] - 1, self.cursor[1], self.cursor[2]
            if native.type_of(item) == self.types.of_str:
                unknown += self.read_string(key, item, row, has_coded)
            else:
                value = self.number(item)
                if abs(value) <= MAX_MAGNITUDE:
                    slot = self.slot(key, position)
                    if 0 <= slot < len(row.values) and not (
                        has_coded and self.has(self.coded, key)
                    ):
                        row.put(slot, value)
                    else:
                        is_new = slot == -1 and not self.has(self.categories, key)
                        unknown += 1 if is_new and not self.has(self.declared, key) else UNUSUAL
                elif not math.isnan(value):
                    unknown = UNUSUAL
        row.seal()
        return unknown

    def read_familiar(self, x: int, row: Row) -> None:
        """Go on for as long as the dict has numbers under the keys that the last one had there."""
        entries, size, count = dicts.entries(x)
        start = position = self.cursor[0]
        for at in indices(start, min(count, len(self.keys)), 1):
            entry = entries + at * size
            if native.word_at(entry) != self.keys[at]:
                break
            value, slot = self.number(native.word_at(entry + 8)), self.slots[at]
            if not (abs(value) <= MAX_MAGNITUDE and slot < len(row.values)):
                break
            row.values[np.uint32(slot)], position = value, at + 1
        if position > start:
            row.mark_all(self.slots[start:position])
            self.cursor[0] = position

    def read_string(self, key: int, item: int, row: Row, has_coded: bool) -> int:
        """Follow `FeatureSlots.read`, and give 1 if the value lacks a slot."""
        if not self.is_plain(key):
            return UNUSUAL
        table = native.dict_get(self.categories, key)
        slot = self.find(table, item) if table else -1
        if slot >= len(row.values):
            return UNUSUAL
        if slot >= 0:
            row.put(slot, 1.0)
        if len(row.text_lengths) and self.has(self.texts, key):
            length = self.read_text(item, row, self.find(self.texts, key))
            return UNUSUAL if length < 0 else int(slot < 0 and length <= SHORT_TEXT)
        number_slot = self.find(self.numbers, key) if slot < 0 or has_coded else -1
        value = self.parse(item) if 0 <= number_slot < len(row.values) else math.nan
        if not abs(value) <= MAX_MAGNITUDE:
            return int(slot < 0)
        row.put(number_slot, value)
        may_be_code = slot < 0 and value == np.floor(value) and self.has(self.coded, key)
        return UNUSUAL if may_be_code else 0

    def read_text(self, item: int, row: Row, index: int) -> int:
        """Copy free text, and give its length. It is -1 past ASCII, whose case Python must fold."""
        size = np.int64(self.cursor.ctypes.data) + 24
        content = native.text_bytes(item, size)
        if not content:
            native.clear_error()
        if not content or self.cursor[3] != native.text_length(item):
            return -1
        row.text_lengths[index] = length = min(self.cursor[3], MAX_TEXT)
        native.copy_bytes(np.int64(row.texts[index].ctypes.data), content, length)
        return length

    def parse(self, item: int) -> float:
        number = native.parse_float(item)
        if not number:
            native.clear_error()
            return math.nan
        value = native.float_value(number)
        native.release(number)
        return value

    def has(self, table: int, key: int) -> bool:
        return native.dict_get(table, key) != 0

    def find(self, table: int, key: int) -> int:
        found = native.dict_get(table, key)
        return native.as_index(found) if found else -1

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
        slot = self.find(self.numbers, key)
        if remembered and slot >= 0:
            native.retain(key)
            native.release(self.keys[position])
            self.keys[position], self.slots[position] = key, slot
        return slot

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
