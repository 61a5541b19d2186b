"""The two players: one that practices beforehand, and one that practices where it stands."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from streamshift._engine import check_flag, check_integer, check_number, show
from streamshift.worlds.go.board import Board, check_size
from streamshift.worlds.go.features import LEVELS, count_windows
from streamshift.worlds.go.learning import Training, ValueFunction
from streamshift.worlds.go.rules import PASS, Point, Position, each_move

CONVERGING_EPISODES, TRACKING_EPISODES = 250_000, 10_000
STEP, UNDIVIDED_STEP = 0.1, 0.0006
MAX_LAG, MAX_EPISODES, MAX_STEP = 100, 10**9, 100.0
EPISODES_BETWEEN_STOPS = 10_000  # compiled code cannot be interrupted


def check_features(features: Any) -> int:
    return check_integer("features", features, LEVELS[0], LEVELS[-1])


def practice(
    values: ValueFunction,
    root: Position,
    training: Training,
    stopped: threading.Event | None = None,
) -> None:
    for left in range(training.episodes, 0, -EPISODES_BETWEEN_STOPS):
        if stopped and stopped.is_set():
            raise CancelledError
        part = training._replace(episodes=min(left, EPISODES_BETWEEN_STOPS))
        values.practice(root, part)


def best_move(values: ValueFunction, position: Position, candidates: int) -> int:
    return values.choose(position._for_kernel(), position._set_for_kernel(candidates))


class _Agent:
    """A value function, with the settings by which it practices."""

    def __init__(
        self,
        size: int,
        features: int,
        episodes: int,
        step: float | None,
        undivided: bool,
        lag: int,
        seed: Sequence[int],
    ) -> None:
        size, features = check_size(size), check_features(features)
        step = (
            (UNDIVIDED_STEP if check_flag("undivided", undivided) else STEP)
            if step is None
            else step
        )
        self._training = Training(
            check_integer("episodes", episodes, 0, MAX_EPISODES),
            check_number("step", step, high=MAX_STEP)
            / (1 if undivided else count_windows(size, features)),
            check_integer("lag", lag, 1, MAX_LAG),
        )
        self._values = ValueFunction.untrained(
            size, features, [check_integer("seed", n) for n in seed]
        )

    def choose(self, board: Board) -> Point | None:
        """Give the move of the highest value, or None to pass if only its own eyes are left."""
        move = best_move(self._values, self._position_on(board), board._candidates())
        return None if move == PASS else board._position._point(move)

    def value(self, board: Board) -> float:
        """Give the chance that the side to move wins, by what it has learnt so far."""
        position = self._position_on(board)
        return self._values.estimate_chance(position, position.mover)

    def move_values(self, board: Board) -> np.ndarray:
        """Give the mover's chance after a stone at each point, and NaN where it would not play."""
        position, chances = self._position_on(board), np.full((board.size, board.size), np.nan)
        for move in each_move(board._candidates()):
            chance = self._values.estimate_chance(position.play(move), position.mover)
            chances[position._point(move)] = chance
        return chances

    def _position_on(self, board: Board) -> Position:
        if not isinstance(board, Board):
            raise TypeError(f"board must be a go.Board, not {show(board)}.")
        if board.size != (size := self._values.size):
            raise ValueError(f"This agent plays on {size}x{size}. Make one with size={board.size}.")
        return board._position


class ConvergingAgent(_Agent):
    """Practices from the empty board when it is made, and then never learns again.

    Parameters
    ----------
    size
        The side of the board, from 3 to 9.
    features
        The side of the largest shapes that it sees: 1, 2 or 3.
    episodes
        How many games it plays against itself.
    step
        The step size, which the active features share. It is 0.1, or 0.0006 if `undivided`.
    undivided
        Whether each active feature takes the whole step.
    lag
        Each value is moved towards the value this many plies later, from 1 to 100.
    seed
        Seeds its first weights and its exploration.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> agent, board = go.ConvergingAgent(episodes=25_000, step=1), go.Board()
    >>> board.play("C3", "A1", "B3", "A2")
    >>> board.to_move, agent.value(board) > 0.5
    ('black', True)

    """

    def __init__(
        self,
        size: int = 5,
        features: int = 1,
        *,
        episodes: int = CONVERGING_EPISODES,
        step: float | None = None,
        undivided: bool = False,
        lag: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__(size, features, episodes, step, undivided, lag, (seed, 0))
        practice(self._values, Position.start(self._values.size), self._training)


class TrackingAgent(_Agent):
    """Starts knowing nothing, and practices from the present position before each of its moves.

    It has the arguments of `ConvergingAgent`, but `episodes` are those of each practice.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> tracker, board = go.TrackingAgent(3, episodes=1000, step=1), go.Board(3)
    >>> while not board.is_over:
    ...     board.play(tracker.choose(board) if board.to_move == "black" else None)
    >>> board.lead
    8.5

    """

    def __init__(
        self,
        size: int = 5,
        features: int = 1,
        *,
        episodes: int = TRACKING_EPISODES,
        step: float | None = None,
        undivided: bool = False,
        lag: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__(size, features, episodes, step, undivided, lag, (seed, 1))

    def practice(self, board: Board) -> None:
        """Play its episodes from a position. Its values are then about that position."""
        practice(self._values, self._position_on(board), self._training)

    def choose(self, board: Board) -> Point | None:
        """Practice, and then give the move of the highest value, or None to pass."""
        self.practice(board)
        return super().choose(board)
