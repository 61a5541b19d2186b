"""Which slot of a row each feature has."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from streamshift._engine.values import show

Cells = Mapping[Hashable, float | str]
Key = tuple[Hashable, str | None]
"""A feature's name and its category, which is None for a number."""

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NUMBERS_AS_TEXT = 32  # more than the days of a month


class NumbersAsTextWarning(UserWarning):
    """A feature's categories look like numbers that were never parsed."""


class FeatureSlots:
    """Gives a slot to each numeric feature and each category, at its first value, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.keys: list[Key] = []
        self.overflow = 0
        self.changes = 0  # counts each time that a slot gets another meaning
        # The compiled reader looks into these two.
        self.numbers: dict[Hashable, int] = {}
        self.categories: dict[Hashable, dict[str, int]] = {}
        self._numbers_as_text: dict[Hashable, int] = {}

    def find(self, name: Hashable, value: float | str | None) -> int:
        """Give the slot of a category, or else of the number of that name; -1 if it has none."""
        if isinstance(value, str):
            return self.categories.get(name, {}).get(value, -1)
        return self.numbers.get(name, -1)

    def locate(self, cells: Cells) -> tuple[dict[int, float], list[Key]]:
        """Split a clean row into values by slot, and the keys that have no slot."""
        known, unknown = {}, []
        for name, value in cells.items():
            if (slot := self.find(name, value)) < 0 and self.is_other_kind(name, value):
                value = self._as_first_learnt(name, value)
                slot = self.find(name, value)
            if slot >= 0:
                known[slot] = 1.0 if isinstance(value, str) else value
            else:
                unknown.append((name, value if isinstance(value, str) else None))
        return known, unknown

    def is_other_kind(self, name: Hashable, value: float | str | None) -> bool:
        """Tell whether a value is text where numbers were learnt, or the other way round."""
        return name in (self.numbers if isinstance(value, str) else self.categories)

    def _as_first_learnt(self, name: Hashable, value: float | str) -> float | str:
        """Read a whole number as the feature's first values were: as a code, or as a number."""
        if isinstance(value, str):
            return float(value) if _WHOLE.fullmatch(value) else value
        is_code = value.is_integer() and _WHOLE.fullmatch(next(iter(self.categories[name]), ""))
        return str(int(value)) if is_code else value

    def choose(self, unknown: list[Key]) -> list[Key]:
        """Pick the new keys that there is room for, in an order that the row's does not sway."""
        chosen = sorted(unknown, key=lambda key: (str(key[0]), isinstance(key[0], str)))
        chosen = chosen[: self.limit - len(self.keys)]
        for name, category in chosen:
            if self._numbers_as_text.get(name) == _NUMBERS_AS_TEXT - 1 and _is_number(category):
                warnings.warn(
                    f"Feature {show(name)} keeps bringing new numbers in text form, such as "
                    f"{show(category)}, and each is learnt as a category of its own. "
                    "If they are quantities, convert them with float().",
                    NumbersAsTextWarning,
                    stacklevel=7,
                )
        return chosen

    def admit(self, keys: Iterable[Key]) -> None:
        for name, category in keys:
            table: dict[Any, int] = self.numbers
            if category is not None:
                table = self.categories.setdefault(name, {})
            slot, entry = len(self.keys), name if category is None else category
            self.changes += 1
            # One statement with no call in it, which Ctrl-C cannot split.
            table[entry], self.keys[slot:] = slot, [(name, category)]
            if _is_number(category):
                self._numbers_as_text[name] = self._numbers_as_text.get(name, 0) + 1

    def clear(self) -> None:
        """Forget all. Compiled code looks into the tables, so they stay where they are."""
        self.changes += 1
        for table in self.keys, self.numbers, self.categories, self._numbers_as_text:
            table.clear()

    def names(self) -> list[Hashable]:
        """Name each slot as users see it: a category is the pair of its feature and its value."""
        return [name if category is None else (name, category) for name, category in self.keys]


def _is_number(category: str | None) -> bool:
    if category is None:
        return False
    try:
        float(category.replace(",", ""))
    except ValueError:
        return False
    return True
