"""The rules of Go, on bitboards.

A set of points is one integer, with bit `row * (size + 1) + column` for each point. The spare
column keeps a sideways shift from wrapping into the next row. Up to 7x7 a set fits in a word, and
on larger boards the same code is compiled for 128 bits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, lowest_bit, state, wide

SIZES = range(3, 10)
PASS = -1
EMPTY, BLACK, WHITE = 0, 1, 2
COLOR_NAMES = {BLACK: "black", WHITE: "white"}
KOMI = 0.5

Point = tuple[int, int]


@inline
def count(points: int) -> int:
    total = 0
    while points:
        points &= points - 1
        total += 1
    return total


@inline
def is_single(points: int) -> bool:
    return (points != 0) & (points & (points - 1) == 0)


def each_move(points: int) -> list[int]:
    """List the points of a set, row by row."""
    return [lowest_bit(points), *each_move(points & points - 1)] if points else []


@state
class Position(NamedTuple):
    """A board and whose turn it is."""

    size: int
    mover: int
    passes: int  # in a row
    board: int  # all points
    friends: int  # the mover's stones
    enemies: int
    atari: int  # stones of either color whose chain has one liberty
    ko: int  # the point that simple ko bars, as a set

    @classmethod
    def start(cls, size: int = 5, mover: int = BLACK) -> Position:
        board = sum(((1 << size) - 1) << row * (size + 1) for row in range(size))
        return cls(size, mover, 0, board, 0, 0, 0, 0)

    def _for_kernel(self) -> Position:
        return Position(*self[:3], *map(self._set_for_kernel, self[3:]))

    def _set_for_kernel(self, points: int) -> int:
        return wide.WideInt(points) if self.board >> 63 else points

    def _point(self, move: int) -> Point:
        return divmod(move, self.size + 1)

    def _move(self, point: Point | None) -> int:
        return PASS if point is None else point[0] * (self.size + 1) + point[1]

    def _grid(self, points: int) -> np.ndarray:
        """Give a set of points as a square array of 0 and 1."""
        return np.reshape([points >> move & 1 for move in each_move(self.board)], (self.size, -1))

    def only(self, move: int) -> int:
        """Give the set of one point."""
        return (self.board & 1) << move

    def neighbors(self, points: int) -> int:
        """Give the points next to some. It may hold bits off the board."""
        stride = self.size + 1
        return points << 1 | points >> 1 | points << stride | points >> stride

    def flood(self, seeds: int, within: int) -> int:
        """Give the points of `within` that are connected to `seeds`."""
        reached, before = seeds & within, 0
        while reached != before:
            reached, before = reached | self.neighbors(reached) & within, reached
        return reached

    def find_empty(self) -> int:
        return self.board & ~(self.friends | self.enemies)

    def find_stones(self, color: int) -> int:
        return self.friends if color == self.mover else self.enemies

    def find_legal(self) -> int:
        """Give the points where a stone would have a liberty, and ko does not bar it."""
        empty = self.find_empty()
        sources_of_liberty = empty | self.friends & ~self.atari | self.enemies & self.atari
        return empty & self.neighbors(sources_of_liberty) & ~self.ko

    def find_candidates(self) -> int:
        """Give the legal points that are not the mover's own eyes."""
        safe_friends = self.friends & ~self.atari
        return self.find_legal() & self.neighbors(self.board & ~safe_friends)

    def find_capturing(self) -> int:
        """Give the points where a stone would capture."""
        return self.neighbors(self.enemies & self.atari) & self.find_empty()

    def find_captives(self, move: int) -> int:
        """Give the stones that a move would capture."""
        return self.flood(self.neighbors(self.only(move)), self.enemies & self.atari)

    def play(self, move: int) -> Position:
        """Give the position after a legal point or `PASS`."""
        size, opponent, board, nothing = (
            self.size,
            BLACK + WHITE - self.mover,
            self.board,
            self.ko & 0,
        )
        if move == PASS:
            passes = self.passes + 1
            return Position(
                size, opponent, passes, board, self.enemies, self.friends, self.atari, nothing
            )

        stone, captives = self.only(move), self.find_captives(move)
        friends, enemies = self.friends | stone, self.enemies & ~captives
        empty, around = board & ~(friends | enemies), self.neighbors(stone) & board

        # Only the chains that touch the new stone or a captive gain or lose liberties.
        atari = self.atari & ~captives
        atari = self.recount(atari, stone | self.neighbors(captives) & friends, friends, empty)
        atari = self.recount(atari, around & enemies, enemies, empty)

        ko = captives if is_single(captives) and around & ~enemies == captives else nothing
        return Position(size, opponent, 0, board, enemies, friends, atari, ko)

    def recount(self, atari: int, seeds: int, stones: int, empty: int) -> int:
        """Bring `atari` up to date for the chains of `stones` that hold a seed."""
        while seeds:
            chain = self.flood(seeds & -seeds, stones)
            seeds &= ~chain
            atari = atari | chain if is_single(self.neighbors(chain) & empty) else atari & ~chain
        return atari

    def has_ended(self) -> bool:
        return self.passes >= 2

    def count_lead(self) -> float:
        """Give Black's lead by area: stones, and empty regions that touch one color only."""
        empty = self.find_empty()
        black, white = self.find_stones(BLACK), self.find_stones(WHITE)
        # A region that touches both colors is counted for both, and cancels.
        black |= self.flood(self.neighbors(black), empty)
        white |= self.flood(self.neighbors(white), empty)
        return count(black) - count(white) - KOMI
