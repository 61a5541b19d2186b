"""The rules of 5x5 Go, on bitboards.

A set of points is one integer, with bit `row * STRIDE + column` for each point. The spare column
keeps a sideways shift from wrapping into the next row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, state

SIZE = 5
STRIDE = SIZE + 1
POINTS = tuple(row * STRIDE + column for row in range(SIZE) for column in range(SIZE))
BOARD = sum(1 << point for point in POINTS)
PASS = -1
EMPTY, BLACK, WHITE = 0, 1, 2
COLOR_NAMES = {BLACK: "black", WHITE: "white"}
KOMI = 0.5


@inline
def neighbors(points: int) -> int:
    return (points << 1 | points >> 1 | points << STRIDE | points >> STRIDE) & BOARD


@inline
def flood(seeds: int, within: int) -> int:
    """Give the points of `within` that are connected to `seeds`."""
    reached, before = seeds & within, 0
    while reached != before:
        reached, before = reached | neighbors(reached) & within, reached
    return reached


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


@state
class Position(NamedTuple):
    """A board and whose turn it is. The defaults are the start of a game."""

    mover: int = BLACK
    friends: int = 0  # the mover's stones
    enemies: int = 0
    atari: int = 0  # stones of either color whose chain has one liberty
    ko: int = 0  # the point that simple ko bars, as a set
    passes: int = 0  # in a row

    def find_empty(self) -> int:
        return BOARD & ~(self.friends | self.enemies)

    def find_stones(self, color: int) -> int:
        return self.friends if color == self.mover else self.enemies

    def find_legal(self) -> int:
        """Give the points where a stone would have a liberty, and ko does not bar it."""
        empty = self.find_empty()
        sources_of_liberty = empty | self.friends & ~self.atari | self.enemies & self.atari
        return empty & neighbors(sources_of_liberty) & ~self.ko

    def find_candidates(self) -> int:
        """Give the legal points that are not the mover's own eyes."""
        safe_friends = self.friends & ~self.atari
        return self.find_legal() & neighbors(BOARD & ~safe_friends)

    def find_capturing(self) -> int:
        """Give the points where a stone would capture."""
        return neighbors(self.enemies & self.atari) & self.find_empty()

    def find_captives(self, point: int) -> int:
        """Give the stones that a move at `point` would capture."""
        return flood(neighbors(1 << point), self.enemies & self.atari)

    def play(self, move: int) -> Position:
        """Give the position after a legal point or `PASS`."""
        opponent = BLACK + WHITE - self.mover
        if move == PASS:
            return Position(opponent, self.enemies, self.friends, self.atari, 0, self.passes + 1)

        stone = 1 << move
        captives = self.find_captives(move)
        friends = self.friends | stone
        enemies = self.enemies & ~captives
        empty = BOARD & ~(friends | enemies)

        # Only the chains that touch the new stone or a captive gain or lose liberties.
        atari = self.atari & ~captives
        atari = _recount_liberties(atari, stone | neighbors(captives) & friends, friends, empty)
        atari = _recount_liberties(atari, neighbors(stone) & enemies, enemies, empty)

        is_ko = is_single(captives) and neighbors(stone) & ~enemies == captives
        return Position(opponent, enemies, friends, atari, captives if is_ko else 0, 0)

    def has_ended(self) -> bool:
        return self.passes >= 2

    def count_lead(self) -> float:
        """Give Black's lead by area: stones, and empty regions that touch one color only."""
        empty = self.find_empty()
        black, white = self.find_stones(BLACK), self.find_stones(WHITE)
        # A region that touches both colors is counted for both, and cancels.
        black |= flood(neighbors(black), empty)
        white |= flood(neighbors(white), empty)
        return count(black) - count(white) - KOMI


@inline
def _recount_liberties(atari: int, seeds: int, stones: int, empty: int) -> int:
    """Bring `atari` up to date for the chains of `stones` that hold a seed."""
    while seeds:
        chain = flood(seeds & -seeds, stones)
        seeds &= ~chain
        atari = atari | chain if is_single(neighbors(chain) & empty) else atari & ~chain
    return atari


class GameRecord:
    """A real game. Unlike self-play, it bars any stone that recreates an earlier board."""

    MAX_PLIES = 200

    def __init__(self) -> None:
        self.position = Position()
        self.moves: list[int] = []
        self._boards = {_board(self.position)}

    def drop_repeats(self, points: int) -> int:
        """Give those of some legal points that positional superko allows."""
        return sum(
            1 << point
            for point in POINTS
            if points >> point & 1 and _board(self.position.play(point)) not in self._boards
        )

    def play(self, move: int) -> None:
        self.position = self.position.play(move)
        self.moves.append(move)
        self._boards.add(_board(self.position))

    def has_ended(self) -> bool:
        return self.position.has_ended() or len(self.moves) >= self.MAX_PLIES


def _board(position: Position) -> tuple[int, int]:
    return position.find_stones(BLACK), position.find_stones(WHITE)


def to_point(move: int) -> tuple[int, int] | None:
    """Give a move's row and column, or None for a pass."""
    return None if move == PASS else divmod(move, STRIDE)


def to_grid(points: int) -> np.ndarray:
    """Give a set of points as a 5x5 array of 0 and 1."""
    return np.array([points >> point & 1 for point in POINTS]).reshape(SIZE, SIZE)
