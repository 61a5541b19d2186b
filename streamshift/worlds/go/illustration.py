"""Picks the position that best shows how the two agents differ."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift.worlds.go.agents import best_move
from streamshift.worlds.go.board import Board
from streamshift.worlds.go.learning import ValueFunction
from streamshift.worlds.go.results import Illustration
from streamshift.worlds.go.rules import COLOR_NAMES, count

OPEN_BOARD = 0.48  # of the points are candidates; with fewer, there is little choice to show


class Contrast(NamedTuple):
    """An illustration, and how clear it is: the greater the clearer."""

    clarity: tuple[bool, float]
    illustration: Illustration


def contrast(
    tracker: ValueFunction, opponent: ValueFunction, board: Board, candidates: int
) -> Contrast:
    """Set the agents' views of a position side by side. There must be a candidate.

    A position is clear if the board is open and the 1x1 weights alone explain two different moves.
    Next comes the chance of winning that, in the tracker's view, the other move throws away.
    """
    position = board._position
    color = position.mover
    ours, theirs = (best_move(each, position, candidates) for each in (tracker, opponent))
    view = Illustration(
        board=board.stones,
        to_move=COLOR_NAMES[color],
        tracking_weights=tracker.map_worth(color),
        converging_weights=opponent.map_worth(color),
        tracking_move=position._point(ours),
        converging_move=position._point(theirs),
    )
    allowed = position._grid(candidates).astype(bool)
    explained = (
        ours != theirs
        and count(candidates) >= OPEN_BOARD * board.size**2
        and not position.find_capturing() & (1 << ours | 1 << theirs)
        and _is_peak(view.tracking_weights, view.tracking_move, allowed)
        and _is_peak(view.converging_weights, view.converging_move, allowed)
    )
    kept, left = (tracker.estimate_chance(position.play(move), color) for move in (ours, theirs))
    return Contrast((explained, kept - left), view)


def _is_peak(weights: np.ndarray, point: tuple[int, int], allowed: np.ndarray) -> bool:
    return bool(weights[point] == weights[allowed].max())
