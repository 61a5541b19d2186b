"""Which slot of a row each feature has."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping

from streamshift._engine.values import show

Cells = Mapping[Hashable, float | str]
Key = tuple[Hashable, str | None]
"""A feature's name and its category, which is None for a number."""

_NUMBERS_AS_TEXT = 32  # more than the days of a month


class NumbersAsTextWarning(UserWarning):
    """A feature's categories look like numbers that were never parsed."""


class Features:
    """Gives a slot to each numeric feature and each category, at its first value, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.keys: list[Key] = []
        self.overflow = 0
        self.ceiling: tuple[int, str] | None = None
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
            if (slot := self.find(name, value)) >= 0:
                known[slot] = 1.0 if isinstance(value, str) else value
            else:
                unknown.append((name, value if isinstance(value, str) else None))
        return known, unknown

    def refuse_past(self, count: int, method: str) -> None:
        """Make it an error to bring more keys than a method can afford."""
        self._check(len(self.keys), count, method)
        self.ceiling = min(self.ceiling or (count, method), (count, method))

    def check_room(self, keys: Iterable[Key]) -> None:
        if self.ceiling:
            new = sum(self.find(*key) < 0 for key in keys)
            self._check(min(len(self.keys) + new, self.limit), *self.ceiling)

    @staticmethod
    def _check(needed: int, count: int, method: str) -> None:
        if needed > count:
            raise ValueError(
                f"{method} takes at most {count:,} features and categories, and these rows bring "
                f"{needed:,}. Select fewer, or set max_features={count} to drop the rest."
            )

    def choose(self, unknown: list[Key]) -> list[Key]:
        """Pick the new keys that there is room for, in an order that the row's does not sway."""
        self.check_room(unknown)
        chosen = sorted(unknown, key=lambda key: (str(key[0]), isinstance(key[0], str)))
        chosen = chosen[: self.limit - len(self.keys)]
        for name, category in chosen:
            if self._numbers_as_text.get(name) == _NUMBERS_AS_TEXT - 1 and _is_number(category):
                warnings.warn(
                    f"Feature {show(name)} keeps bringing new numbers in text form, such as "
                    f"{show(category)}, and each is learnt as a category of its own. "
                    "If they are quantities, convert them with float().",
                    NumbersAsTextWarning,
                    stacklevel=6,
                )
        return chosen

    def admit(self, keys: Iterable[Key]) -> None:
        for name, category in keys:
            if category is None:
                self.numbers[name] = len(self.keys)
            else:
                self.categories.setdefault(name, {})[category] = len(self.keys)
            if _is_number(category):
                self._numbers_as_text[name] = self._numbers_as_text.get(name, 0) + 1
            self.keys.append((name, category))

    def clear(self) -> None:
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
