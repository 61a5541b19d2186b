"""What a match leaves behind."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from streamshift.worlds.go import sgf
from streamshift.worlds.go.features import count_features

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The tracker's wins in Sutton, Koop and Silver (2007), by level of features.
PUBLISHED: Mapping[int, Mapping[str, float]] = {
    1: {"black": 0.82, "white": 0.43, "total": 0.625},
    2: {"black": 0.90, "white": 0.71, "total": 0.805},
    3: {"black": 0.93, "white": 0.80, "total": 0.865},
}


@dataclass(frozen=True)
class Game:
    """One game between a tracking and a converging agent.

    Attributes
    ----------
    moves
        Black's first. Each is `(row, column)` from the top left, or None for a pass.
    tracker
        The tracking agent's color, "black" or "white".
    opponent
        The number of the converging agent, from 0.
    lead
        Black's area less White's and less komi.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> game = go.Game(((2, 2), None, None), tracker="black", opponent=0, lead=24.5)
    >>> game.winner, game.sgf().splitlines()[1]
    ('black', ';B[cc];W[];B[])')

    """

    moves: tuple[tuple[int, int] | None, ...]
    tracker: str
    opponent: int
    lead: float

    @property
    def winner(self) -> str:
        """The color that won, "black" or "white"."""
        return "black" if self.lead > 0 else "white"

    def sgf(self) -> str:
        """Give the game in the Smart Game Format, which Go programs open."""
        names = "Tracking", f"Converging {self.opponent}"
        black, white = names if self.tracker == "black" else reversed(names)
        return sgf.write(self.moves, black, white, f"{self.winner[0].upper()}+{abs(self.lead)}")


@dataclass(frozen=True, eq=False)
class Illustration:
    """A position with the tracker to move, as both agents see it.

    Attributes
    ----------
    board
        5x5, with row 0 at the top: 0 is empty, 1 a black stone and 2 a white one.
    to_move
        "black" or "white".
    tracking_weights, converging_weights
        5x5. What the agent's 1x1 weights add to the mover's log-odds of winning, when the mover's
        stone takes the place of an empty point.
    tracking_move, converging_move
        The `(row, column)` that the agent would play. Captures and larger shapes count too, so it
        need not be the point with the largest weight.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> go.match(games=2, quick=True).illustration.tracking_weights.shape
    (5, 5)

    """

    board: np.ndarray
    to_move: str
    tracking_weights: np.ndarray
    converging_weights: np.ndarray
    tracking_move: tuple[int, int]
    converging_move: tuple[int, int]


@dataclass(frozen=True)
class Match:
    """The outcome of `match`. Print it for a table beside the published one.

    Attributes
    ----------
    features, quick, lag, seed
        The settings that it was played with.
    games
        Every game, by opponent. The tracker plays Black and White in turn.
    illustration
        A position from these games that is picked to show the agents disagree.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> go.match(games=2, quick=True).verdict
    'The tracker wins ... of 2 games against the converging agent.'

    """

    features: int
    quick: bool
    lag: int
    seed: int
    games: tuple[Game, ...] = field(repr=False)
    illustration: Illustration = field(repr=False, compare=False)

    @property
    def win_rate(self) -> dict[str, float]:
        """The tracker's wins as fractions: as "black", as "white" and in "total"."""
        wins = self._wins()
        as_black = np.array([game.tracker == "black" for game in self.games])
        groups = {"black": wins[as_black], "white": wins[~as_black], "total": wins}
        return {name: float(group.mean()) for name, group in groups.items()}

    @property
    def standard_error(self) -> float | None:
        """The standard error of the total, or None if there was only one converging agent.

        It is taken over converging agents, because the games against one of them are alike.
        """
        wins = self._wins()
        excess_wins = np.bincount([game.opponent for game in self.games], wins - wins.mean())
        if len(excess_wins) < 2:
            return None
        return math.sqrt(len(excess_wins) * excess_wins.var(ddof=1)) / len(wins)

    @property
    def verdict(self) -> str:
        """The tracker's share of the games, in a sentence."""
        error = self.standard_error
        return (
            f"The tracker wins {self.win_rate['total']:.1%} of {len(self.games):,} games against "
            "the converging agent" + ("." if error is None else f" (standard error {error:.1%}).")
        )

    def plot(self) -> Figure:
        """Draw the win rates, and one position with the 1x1 weights of both agents."""
        from streamshift._plotting import stack
        from streamshift.worlds.go.plots import panels

        return stack(panels(self))

    def _settings(self) -> str:
        side, budgets = self.features, "quick" if self.quick else "full"
        return (
            f"shapes up to {side}x{side} ({count_features(side):,} features): "
            f"{len(self.games):,} games, {budgets} training, lag {self.lag}, seed {self.seed}"
        )

    def _wins(self) -> np.ndarray:
        return np.array([game.winner == game.tracker for game in self.games])

    def __str__(self) -> str:
        def row(name: str, rates: Mapping[str, float]) -> str:
            return f"{name:<14}" + "".join(f"{rate:>10.1%}" for rate in rates.values())

        error = self.standard_error
        lines = [
            f"5x5 Go, {self._settings()}",
            f"{'Tracker wins':<14}{'as Black':>10}{'as White':>10}{'total':>10}",
            row("this match", self.win_rate)
            + ("" if error is None else f"  (standard error {error:.1%})"),
            row("published", PUBLISHED[self.features]),
        ]
        return "\n".join(lines)
