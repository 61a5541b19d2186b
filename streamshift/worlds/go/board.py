"""A game that is being played."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from streamshift._engine import check_integer, show
from streamshift.worlds.go.rules import (
    BLACK,
    COLOR_NAMES,
    PASS,
    SIZES,
    WHITE,
    Point,
    Position,
    each_move,
)

COLUMNS = "ABCDEFGHJ"
_PLIES_A_POINT = 8


def check_size(size: Any) -> int:
    return check_integer("size", size, SIZES[0], SIZES[-1])


def name_of(point: Point, size: int) -> str:
    return f"{COLUMNS[point[1]]}{size - point[0]}"


class Board:
    """A game of Go, which Black begins. Print it to see the stones.

    Suicide is illegal, and so is any stone that recreates an earlier board. Two passes in a row
    end the game, as do eight plies for each point.

    Parameters
    ----------
    size
        The side of the board, from 3 to 9.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> board = go.Board(3)
    >>> board.play("A2", (0, 0), "B3")  # the last move captures
    >>> print(board)
    3 . X .
    2 X . .
    1 . . .
      A B C
    >>> board.to_move, (0, 0) in board.legal_moves
    ('white', False)

    """

    def __init__(self, size: int = 5) -> None:
        self._positions = [Position.start(check_size(size))]
        self._moves: list[int] = []

    def play(self, *moves: Point | str | None) -> None:
        """Play for each side in turn. If a move is illegal, none is played.

        A move is `(row, column)` from the top left, a name such as "C3", or None for a pass.
        """
        before = len(self._moves)
        try:
            for given in moves:
                self._play(self._checked(given))
        except BaseException:
            del self._moves[before:], self._positions[before + 1 :]
            raise

    def undo(self) -> None:
        """Take back the last move."""
        if not self._moves:
            raise ValueError("No move has been played.")
        del self._moves[-1], self._positions[-1]

    @property
    def size(self) -> int:
        return self._position.size

    @property
    def to_move(self) -> str:
        """Whose turn it is, "black" or "white"."""
        return COLOR_NAMES[self._position.mover]

    @property
    def moves(self) -> tuple[Point | None, ...]:
        """The moves so far, Black's first."""
        return tuple(None if move == PASS else self._position._point(move) for move in self._moves)

    @property
    def legal_moves(self) -> list[Point]:
        """The points where a stone may be played. A pass is legal until the game is over."""
        points = 0 if self.is_over else self._drop_repeats(self._position.find_legal())
        return list(map(self._position._point, each_move(points)))

    @property
    def stones(self) -> np.ndarray:
        """A square array with row 0 at the top: 0 is empty, 1 a black stone and 2 a white one."""
        position = self._position
        return np.add(
            *(color * position._grid(position.find_stones(color)) for color in COLOR_NAMES)
        )

    @property
    def lead(self) -> float:
        """Black's area less White's and less the komi of 0.5. No stone is taken for dead."""
        return self._position.count_lead()

    @property
    def is_over(self) -> bool:
        return self._position.has_ended() or len(self._moves) >= _PLIES_A_POINT * self.size**2

    def __repr__(self) -> str:
        lines = [
            [str(self.size - n), *(".XO"[s] for s in row)] for n, row in enumerate(self.stones)
        ]
        return "\n".join(map(" ".join, [*lines, [" ", *COLUMNS[: self.size]]]))

    @property
    def _position(self) -> Position:
        return self._positions[-1]

    def _candidates(self) -> int:
        """Give the points that an agent considers: the legal ones but for its own eyes."""
        return self._drop_repeats(self._position.find_candidates())

    def _drop_repeats(self, points: int) -> int:
        """Give those of some legal points that positional superko allows."""
        earlier, position = set(map(_stones, self._positions)), self._position
        return sum(1 << m for m in each_move(points) if _stones(position.play(m)) not in earlier)

    def _play(self, move: int) -> None:
        self._positions.append(self._position.play(move))
        self._moves.append(move)

    def _checked(self, given: Any) -> int:
        if self.is_over:
            raise ValueError("The game is over. Start a new Board, or undo a move.")
        if (point := self._read(given)) is not None and point not in self.legal_moves:
            raise ValueError(
                f"{self.to_move.capitalize()} cannot play {show(given)}: it is off the board, "
                "taken or suicide, or repeats an earlier board. See legal_moves."
            )
        return self._position._move(point)

    def _read(self, given: Any) -> Point | None:
        names = {name_of(p, self.size): p for p in np.ndindex(self.size, self.size)}
        match given.strip().upper() if isinstance(given, str) else given:
            case None | "PASS":
                return None
            case str(name):
                return names.get(name, (-1, -1))
            case numbers.Integral() as row, numbers.Integral() as column:
                return int(row), int(column)
        raise TypeError(f'A move is (row, column), a name like "C3", or None, not {show(given)}.')


def _stones(position: Position) -> tuple[int, int]:
    return position.find_stones(BLACK), position.find_stones(WHITE)
