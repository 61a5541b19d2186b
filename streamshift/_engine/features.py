"""Which slot of a row each feature has."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine.compiler.jit import state
from streamshift._engine.layout import Fixed
from streamshift._engine.row import Row
from streamshift._engine.values import MAX_MAGNITUDE, as_category, check_integer

Cells = Mapping[Hashable, float | str]
Key = tuple[Hashable, str | None]
"""A feature's name and its category, which is None for a number."""

MAX_COLUMNS = 512
"""The categorical features that `Slots` numbers."""
SHORT_TEXT = 32
"""The bytes up to which a value of free text is a category as well."""
FREE = 0
"""In `Slots.last_used`, a slot that all layers have forgotten. The next new key may take it."""
OVERFLOW, FULL_UNTIL = range(2)

_WHOLE = re.compile(r"\s*(0|[-+]?[1-9][0-9]{0,18})\s*")
_FRACTION = re.compile(
    r"\s*[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+][0-9]+)\s*", re.I
)
_WORDS = re.compile(r"[^\W\d]\S{0,40}\s+\S{0,40}[^\W\d]|[\u0e00-\u0e7f\u3040-\u9fff]{6}")
_MOST_CODES = 31  # the days of a month
_MAX_TEXTS = 8
_TEXT_EVIDENCE = 16  # distinct values
_IDLE = 256  # the rows for which a key must have been absent to give way
_FREED_SHARE = 1 / 16


@state
class Slots(NamedTuple):
    """What compiled code knows of each slot."""

    columns: Fixed  # the number of a category's feature, or -1
    last_used: Fixed  # the update that last had it; negative while that is also the first
    counts: Fixed  # the values that found no room, and the update until which there is none

    def touch(self, row: Row, now: int) -> None:
        for run in row.runs():
            for slot in row.slots(run):
                self.last_used[slot] = now


class FeatureSlots:
    """Gives a slot to each numeric feature and each category, at its first value, up to a limit.

    Attributes
    ----------
    numbers, categories
        The slots, by name and by name and category.
    coded
        The numeric features that also have categories that spell numbers, with their slots.
    texts, columns
        The features of free text, and the categorical ones, each with its number.
    declared
        The features that a user has declared categorical. Their text is never a number.
    changes, freed, numbers_lost
        Count the times that any of those changed, that slots were freed, and that a number's slot
        went to another key.

    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.keys: list[Key] = []
        self.changes = self.freed = self.numbers_lost = 0
        # The compiled reader looks into these four.
        self.numbers: dict[Hashable, int] = {}
        self.categories: dict[Hashable, dict[str, int]] = {}
        self.coded: dict[Hashable, int] = {}
        self.texts: dict[Hashable, int] = {}
        self.columns: dict[Hashable, int] = {}
        self.declared: dict[Hashable, None] = {}
        self.matrix_width = 0  # of the matrices that were learnt
        self.slots = Slots(np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(2, np.int64))
        self.freed_at = np.zeros(0, np.int64)
        self._codes: Counter[Hashable] = Counter()  # the categories that spell numbers
        self._free: list[int] = []

    @property
    def overflow(self) -> int:
        return int(self.slots.counts[OVERFLOW])

    def find(self, name: Hashable, value: float | str | None) -> int:
        """Give the slot of a category, or else of the number of that name; -1 if it has none."""
        if isinstance(value, str):
            return self.categories.get(name, {}).get(value, -1)
        return self.numbers.get(name, -1)

    def knows(self, name: Hashable) -> bool:
        return name in self.numbers or name in self.categories or name in self.texts

    def kind(self, name: Hashable) -> Hashable:
        """Give what changes whenever `read` may take a feature's known text otherwise."""
        return name in self.numbers, name in self._codes, name in self.texts, self.freed

    def is_plain_number(self, name: Hashable) -> bool:
        """Tell whether any number under this name is just that."""
        if name in self.numbers:
            return name not in self.coded
        return name not in self.categories and name not in self.declared

    def read(self, name: Hashable, value: float | str) -> dict[str | None, float]:
        """Give what a value stands for: a number under None, and 1 under a category.

        A numeric feature reads text as its number, and text with a fraction is always a number.
        Digits alone may be a code: they are a category, and a number too once they keep being new.
        """
        table = self.categories.get(name, {})
        if not isinstance(value, str):
            is_code = value.is_integer() and name in self._codes
            if self.is_plain_number(name) or not (is_code or self._is_declared(name)):
                return {None: value}
            value = as_category(value) or ""
        if name in self.texts:
            return {value: 1.0} if value in table or len(as_bytes(value)) <= SHORT_TEXT else {}
        if value[:1].isalpha():  # the usual case
            return {value: 1.0}
        is_whole, is_number = bool(_WHOLE.fullmatch(value)), name in self.numbers
        if not is_number and value not in table and name not in self.declared:
            keeps_being_new = is_whole and self._codes[name] >= _MOST_CODES
            is_number = keeps_being_new or bool(_FRACTION.fullmatch(value))
        if not is_number or (number := _parse(value)) is None:
            return {value: 1.0}
        is_code = value in table or (is_whole and name in self._codes)
        return {None: number, value: 1.0} if is_code else {None: number}

    def _is_declared(self, name: Hashable) -> bool:
        return name in self.declared and name not in self.numbers

    def locate(self, cells: Cells) -> tuple[dict[int, float], list[Key]]:
        """Split a clean row into values by slot, and the keys that have no slot."""
        known, unknown = {}, []
        for name, value in cells.items():
            if (slot := self.find(name, value)) >= 0 and name not in self.coded:
                known[slot] = 1.0 if isinstance(value, str) else value
                continue
            for category, number in self.read(name, value).items():
                if (slot := self.find(name, category)) >= 0:
                    known[slot] = number
                else:
                    unknown.append((name, category))
        return known, unknown

    def texts_of(self, cells: Cells) -> dict[int, bytes]:
        """Give a clean row's free text, by the number of its feature."""
        given = ((index, cells.get(name)) for name, index in self.texts.items())
        return {index: as_bytes(text) for index, text in given if isinstance(text, str)}

    def notice_text(self, keys: Iterable[Key]) -> None:
        """Take a feature for free text if its values are mostly new, and hold several words."""
        for name in dict.fromkeys(name for name, category in keys if category is not None):
            count = len(table := self.categories[name])
            is_due = count >= _TEXT_EVIDENCE and (count.bit_count() == 1 or count % 1024 == 0)
            if not is_due or name in self.texts or len(self.texts) == _MAX_TEXTS:
                continue
            once = np.count_nonzero(self.slots.last_used[list(table.values())] < 0)
            if once > 0.8 * count and not (name in self.declared or name in self.numbers):
                wordy = sum(bool(_WORDS.search(value[:200])) for value in table)
                self.add_texts([name] * (2 * wordy > count))

    def add_texts(self, names: Iterable[Hashable]) -> None:
        for name in names:
            self.changes += 1
            self.texts.setdefault(name, len(self.texts))

    def declare_codes(self, names: Collection[Hashable], keys: Iterable[Key]) -> None:
        """Declare those of some features categorical that might be taken for numbers."""
        strings = ((name, text or "") for name, text in keys if name in names)
        self.declare(name for name, text in strings if not text[:1].isalpha())

    def declare(self, names: Iterable[Hashable]) -> None:
        self.declared.update(dict.fromkeys(names))

    def has_room(self) -> bool:
        while self._free and self.slots.last_used[self._free[-1]] != FREE:
            self._free.pop()
        return len(self.keys) < self.limit or bool(self._free)

    def free_idle(self, now: int) -> int:
        """Free the slots that were used least recently, and count them."""
        last_used = np.abs(self.slots.last_used[: len(self.keys)])
        oldest = np.argsort(last_used, kind="stable")[: math.ceil(self.limit * _FREED_SHARE)]
        idle = np.sort(oldest[last_used[oldest] <= now - _IDLE])
        if len(idle):
            self.freed_at[idle] = self.freed + 1
            self.changes, self.freed = self.changes + 1, self.freed + 1
            self.slots.last_used[idle] = FREE
            self._free = idle[::-1].tolist()
        return len(idle)

    def admit(self, keys: Iterable[Key], now: int = 0) -> None:
        """Give each key a slot. There must be room."""
        for name, category in keys:
            self.changes += 1
            slot = len(self.keys)
            if slot == self.limit:
                self._evict(slot := self._free[-1])
            table: dict[Any, int] = self.numbers
            if category is not None:
                table = self.categories.setdefault(name, {})
                if len(self.columns) < MAX_COLUMNS:
                    self.columns.setdefault(name, len(self.columns))
            self.slots.columns[slot] = -1 if category is None else self.columns.get(name, -1)
            self.slots.last_used[slot] = -max(now, 1)
            entry = name if category is None else category
            # One statement with no call in it, which Ctrl-C cannot split.
            table[entry], self.keys[slot : slot + 1] = slot, [(name, category)]
            self._count_code(name, category, 1)

    def _evict(self, slot: int) -> None:
        name, category = self.keys[slot]
        table: dict[Any, int] = self.numbers if category is None else self.categories.get(name, {})
        if table.get(entry := name if category is None else category) == slot:
            self.numbers_lost += category is None
            del table[entry]
            if category is not None and not table:
                del self.categories[name]
            self._count_code(name, category, -1)

    def _count_code(self, name: Hashable, category: str | None, change: int) -> None:
        if category and not category[0].isalpha() and _parse(category) is not None:
            self._codes[name] += change
            if not self._codes[name]:
                del self._codes[name]
        is_coded = name in self.numbers and name in self._codes
        self.coded.pop(name, None)
        self.coded.update({name: self.numbers[name]} if is_coded else {})

    def resize(self, capacity: int) -> None:
        """Have arrays for at least so many slots."""
        if (more := capacity - len(self.freed_at)) > 0:
            columns, last_used, counts = self.slots
            more_columns = np.pad(columns, (0, more), constant_values=-1)
            slots = Slots(more_columns, np.pad(last_used, (0, more)), counts)
            self.slots, self.freed_at = slots, np.pad(self.freed_at, (0, more))

    def names(self) -> list[Hashable]:
        """Name each slot as users see it: a category is the pair of its feature and its value."""
        return [name if category is None else (name, category) for name, category in self.keys]

    def snapshot(self) -> dict[str, Any]:
        return {
            "names": [name for name, _ in self.keys],
            "categories": [category for _, category in self.keys],
            "last_used": self.slots.last_used[: len(self.keys)],
            "counts": self.slots.counts.tolist(),
            "columns": list(self.columns),
            "texts": list(self.texts),
            "declared": list(self.declared),
            "matrix_width": self.matrix_width,
            "freed": self.freed,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Take the place of all that is here. Compiled code looks into the tables, so they stay."""
        tables = self.numbers, self.categories, self.coded, self.texts, self.columns, self.declared
        for table in self.keys, self._codes, *tables:
            table.clear()
        self.changes, self.numbers_lost = self.changes + 1, self.numbers_lost + 1
        for name in snapshot["columns"][:MAX_COLUMNS]:
            self.columns.setdefault(name, len(self.columns))
        self.admit(zip(snapshot["names"], snapshot["categories"], strict=True))
        self.add_texts(snapshot["texts"][:_MAX_TEXTS])
        self.declare(snapshot["declared"])
        self.matrix_width = check_integer("matrix_width", snapshot["matrix_width"])
        self.slots.last_used[: len(self.keys)] = last_used = snapshot["last_used"]
        self.slots.counts[:] = [check_integer("count", count) for count in snapshot["counts"]]
        self.freed, self.freed_at[:] = check_integer("freed", snapshot["freed"]), 0
        self._free = np.flatnonzero(last_used == FREE)[::-1].tolist()


def as_bytes(text: str) -> bytes:
    """Spell free text for a row. Learners fold the case of ASCII letters themselves."""
    return (text if text.isascii() else text.lower()).encode(errors="replace")


def _parse(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) <= MAX_MAGNITUDE else None
