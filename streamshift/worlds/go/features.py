"""Local shape features: one for each square window of the board and each way to fill it.

Level k has the windows of side 1 to k, ordered by side, row and column, so each level begins with
the one below. A feature's index is its window's offset plus the window's points, read row by row
as the digits of a number in base 3, lowest first: 0 empty, 1 Black, 2 White.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, lowest_bit, state
from streamshift.worlds.go.rules import BLACK, PASS, SIZE, STRIDE, WHITE, Position

LEVELS = (1, 2, 3)

# The tables are globals because Numba freezes those, and then counts no references to them.
# Passing them around as arguments makes self-play several times slower.
_WINDOWS = [
    (side, row * STRIDE + column)
    for side in LEVELS
    for row, column in np.ndindex(SIZE - side + 1, SIZE - side + 1)
]
_OFFSETS = np.cumsum([0] + [3 ** (side * side) for side, _ in _WINDOWS], dtype=np.int32)
_WINDOW_COUNTS = np.array([sum(side <= level for side, _ in _WINDOWS) for level in (0, *LEVELS)])


def _tabulate_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give, for each point: how many windows hold it at each level, which, and its power of 3."""
    counts = np.zeros((SIZE * STRIDE, len(LEVELS) + 1), np.uint32)
    windows = np.zeros((SIZE * STRIDE, sum(side * side for side in LEVELS)), np.uint32)
    powers = np.zeros(windows.shape, np.int32)
    for window, (side, corner) in enumerate(_WINDOWS):
        for digit, (row, column) in enumerate(np.ndindex(side, side)):
            point = corner + row * STRIDE + column
            slot = counts[point, -1]
            windows[point, slot], powers[point, slot] = window, 3**digit
            counts[point, side:] += 1
    return counts, windows, powers


_COUNTS_AT, _WINDOWS_AT, _POWERS_AT = _tabulate_points()


def count_features(level: int) -> int:
    return int(_OFFSETS[_WINDOW_COUNTS[level]])


@state
class Features(NamedTuple):
    """The features that are active on a board, one for each window, kept up move by move.

    Indices are cast to unsigned types, which spares Numba's test for a negative index.
    """

    level: int
    active: np.ndarray

    def read(self, position: Position) -> None:
        for window in range(len(self.active)):
            self.active[window] = _OFFSETS[window]
        self.shift_digits(position.find_stones(BLACK), BLACK)
        self.shift_digits(position.find_stones(WHITE), WHITE)

    def follow(self, position: Position, move: int, direction: int) -> None:
        """Apply a move from `position` if `direction` is 1, or take it back if it is -1."""
        stone, captives = (0, 0) if move == PASS else (1 << move, position.find_captives(move))
        self.shift_digits(stone, direction * position.mover)
        self.shift_digits(captives, -direction * (BLACK + WHITE - position.mover))

    def shift_digits(self, points: int, change: int) -> None:
        while points:
            point = np.uint64(lowest_bit(points))
            points &= points - 1
            for slot in range(_COUNTS_AT[point, self.level]):
                self.active[_WINDOWS_AT[point, slot]] += change * _POWERS_AT[point, slot]

    def weigh(self, weights: np.ndarray) -> np.float32:
        """Sum the weights of the active features."""
        total = np.float32(0)
        for window in range(len(self.active)):
            total += weights[np.uint32(self.active[window])]
        return total

    def weigh_stone(self, weights: np.ndarray, move: int, color: int) -> np.float32:
        """Give the change in that sum from a stone that captures nothing."""
        point = np.uint64(move)
        change = np.float32(0)
        for slot in range(_COUNTS_AT[point, self.level]):
            before = self.active[_WINDOWS_AT[point, slot]]
            after = before + color * _POWERS_AT[point, slot]
            change += weights[np.uint32(after)] - weights[np.uint32(before)]
        return change


@inline
def features_of(position: Position, level: int) -> Features:
    features = Features(level, np.empty(_WINDOW_COUNTS[level], np.int32))
    features.read(position)
    return features
