"""Local shape features: one for each square window of the board and each way to fill it.

Level k has the windows of side 1 to k, ordered by side, row and column, so each level begins with
the one below. A feature's index is its window's offset plus the window's points, read row by row
as the digits of a number in base 3, lowest first: 0 empty, 1 Black, 2 White.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, lowest_bit, state
from streamshift.worlds.go.rules import BLACK, PASS, SIZES, WHITE, Position

LEVELS = (1, 2, 3)

_SMALLEST, _BITS = SIZES[0], SIZES[-1] * (SIZES[-1] + 1)


def _windows(size: int, level: int) -> list[tuple[int, int]]:
    """List the side and the top left point of each window."""
    return [
        (side, row * (size + 1) + column)
        for side in LEVELS[:level]
        for row, column in np.ndindex(size - side + 1, size - side + 1)
    ]


def count_windows(size: int, level: int) -> int:
    return len(_windows(size, level))


def count_features(size: int, level: int) -> int:
    return sum(3 ** (side * side) for side, _ in _windows(size, level))


def _tabulate_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give, for each point: how many windows hold it at each level, which, and its power of 3.

    The points of all sizes of board are in one table, smallest first.
    """
    counts = np.zeros((len(SIZES) * _BITS, len(LEVELS) + 1), np.uint32)
    windows = np.zeros((len(counts), sum(side * side for side in LEVELS)), np.uint32)
    powers = np.zeros(windows.shape, np.int32)
    for size in SIZES:
        for window, (side, corner) in enumerate(_windows(size, LEVELS[-1])):
            for digit, (row, column) in enumerate(np.ndindex(side, side)):
                point = (size - _SMALLEST) * _BITS + corner + row * (size + 1) + column
                slot = counts[point, -1]
                windows[point, slot], powers[point, slot] = window, 3**digit
                counts[point, side:] += 1
    return counts, windows, powers


# The tables are globals because Numba freezes those, and then counts no references to them.
# Passing them around as arguments makes self-play several times slower.
_COUNTS_AT, _WINDOWS_AT, _POWERS_AT = _tabulate_points()


@state
class Features(NamedTuple):
    """The features that are active on a board, one for each window, kept up move by move.

    Indices are cast to unsigned types, which spares Numba's test for a negative index.
    """

    level: int
    origin: int  # where this size of board begins in the tables
    active: np.ndarray

    def read(self, position: Position) -> None:
        window = offset = 0
        for side in range(1, self.level + 1):
            fillings = 3 ** (side * side)
            for _ in range((position.size - side + 1) ** 2):
                self.active[window] = offset
                window, offset = window + 1, offset + fillings
        self.shift_digits(position.find_stones(BLACK), BLACK)
        self.shift_digits(position.find_stones(WHITE), WHITE)

    def follow(self, position: Position, move: int, direction: int) -> None:
        """Apply a move from `position` if `direction` is 1, or take it back if it is -1."""
        stone, captives = 0, 0
        if move != PASS:
            stone, captives = position.only(move), position.find_captives(move)
        self.shift_digits(stone, direction * position.mover)
        self.shift_digits(captives, -direction * (BLACK + WHITE - position.mover))

    def shift_digits(self, points: int, change: int) -> None:
        while points:
            point = np.uint64(self.origin + lowest_bit(points))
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
        point = np.uint64(self.origin + move)
        change = np.float32(0)
        for slot in range(_COUNTS_AT[point, self.level]):
            before = self.active[_WINDOWS_AT[point, slot]]
            after = before + color * _POWERS_AT[point, slot]
            change += weights[np.uint32(after)] - weights[np.uint32(before)]
        return change


@inline
def features_of(position: Position, level: int) -> Features:
    windows = 0
    for side in range(1, level + 1):
        windows += (position.size - side + 1) ** 2
    features = Features(level, (position.size - _SMALLEST) * _BITS, np.empty(windows, np.int32))
    features.read(position)
    return features
