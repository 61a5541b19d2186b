"""How large the trees are, and how much they may cost."""

from __future__ import annotations

from typing import NamedTuple

from streamshift._engine import state

_ROWS_PER_LEAF = 16
_FEW_ROWS = 1024


@state
class Boosting(NamedTuple):
    """The settings of the trees. A window of 0 rows switches them off."""

    rows: int  # in the window. A power of two would crowd the processor's cache
    trees: int  # in a set, at least
    doublings: int  # of that, at most
    depth: int
    rate: float
    sample: int  # the rows that a split is judged on
    budget: float  # about how many nanoseconds one label may spend on growing

    def depth_for(self, rows: int) -> int:
        depth = 1
        while depth < self.depth and rows >= _ROWS_PER_LEAF << depth + 1:
            depth += 1
        return depth

    def most_trees(self, rows: int) -> int:
        return self.trees << self.doublings if rows > _FEW_ROWS else self.trees
