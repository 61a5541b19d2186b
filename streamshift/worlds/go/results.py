"""What a match leaves behind."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from streamshift.worlds.go import migrations, sgf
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
    size
        The side of the board.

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
    size: int = 5

    @property
    def winner(self) -> str:
        """The color that won, "black" or "white"."""
        return "black" if self.lead > 0 else "white"

    def sgf(self) -> str:
        """Give the game in the Smart Game Format, which Go programs open."""
        names = "Tracking", f"Converging {self.opponent}"
        black, white = names if self.tracker == "black" else reversed(names)
        result = f"{self.winner[0].upper()}+{abs(self.lead)}"
        return sgf.write(self.size, self.moves, black, white, result)


@dataclass(frozen=True, eq=False)
class Illustration:
    """A position with the tracker to move, as both agents see it.

    Attributes
    ----------
    board
        A square array with row 0 at the top: 0 is empty, 1 a black stone and 2 a white one.
    to_move
        "black" or "white".
    tracking_weights, converging_weights
        By point, what the agent's 1x1 weights add to the mover's log-odds of winning, when the
        mover's stone takes the place of an empty point.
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
    features, quick, lag, seed, size, undivided
        The settings that it was played with.
    episodes, steps
        How the "converging" and the "tracking" agent trained.
    games
        Every game, by opponent. The tracker plays Black and White in turn.
    illustration
        A position from these games that is picked to show the agents disagree.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> go.match(games=2, quick=True).verdict
    'The tracker wins ... of 2 games against the converging agent (95% interval ...).'

    """

    features: int
    quick: bool
    lag: int
    seed: int
    games: tuple[Game, ...] = field(repr=False)
    illustration: Illustration = field(repr=False, compare=False)
    size: int
    episodes: dict[str, int]
    steps: dict[str, float]
    undivided: bool

    __setstate__ = migrations.take_pickled_match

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
    def interval(self) -> tuple[float, float]:
        """The 95 % interval of the total. It is Wilson's, on as many games as these are worth."""
        from scipy.special import stdtrit

        rate, error, games = self.win_rate["total"], self.standard_error, len(self.games)
        if error is None:
            return 0.0, 1.0
        worth = min(rate * (1 - rate) / error**2, games) if error else games
        margin = float(stdtrit(len({game.opponent for game in self.games}) - 1, 0.975)) ** 2 / worth
        center, half = rate + margin / 2, math.sqrt(margin * rate * (1 - rate) + margin**2 / 4)
        return max((center - half) / (1 + margin), 0.0), min((center + half) / (1 + margin), 1.0)

    @property
    def verdict(self) -> str:
        """The tracker's share of the games, in a sentence."""
        low, high = self.interval
        return (
            f"The tracker wins {self.win_rate['total']:.1%} of {len(self.games):,} games against "
            f"the converging agent (95% interval {low:.1%} to {high:.1%})."
        )

    def plot(self) -> Figure:
        """Draw the win rates, and one position with the 1x1 weights of both agents."""
        from streamshift._plotting import stack
        from streamshift.worlds.go.plots import panels

        return stack(panels(self))

    def _settings(self) -> str:
        side, (before, each_move) = self.features, self.episodes.values()
        steps = " and ".join(dict.fromkeys(f"{step:g}" for step in self.steps.values()))
        return (
            f"shapes up to {side}x{side} ({count_features(self.size, side):,} features): "
            f"{len(self.games):,} games, {before:,} episodes against {each_move:,} a move, "
            f"{'undivided ' * self.undivided}step {steps}, lag {self.lag}, seed {self.seed}"
        )

    def _rates(self) -> dict[str, Mapping[str, float]]:
        """Give the win rates, and the published ones if they are for this board."""
        published = {"published": PUBLISHED[self.features]} if self.size == 5 else {}
        return {"this match": self.win_rate, **published}

    def _wins(self) -> np.ndarray:
        return np.array([game.winner == game.tracker for game in self.games])

    def __str__(self) -> str:
        ours, *published = (
            f"{name:<14}" + "".join(f"{rate:>10.1%}" for rate in rates.values())
            for name, rates in self._rates().items()
        )
        low, high = self.interval
        lines = [
            f"{self.size}x{self.size} Go, {self._settings()}",
            f"{'Tracker wins':<14}{'as Black':>10}{'as White':>10}{'total':>10}",
            f"{ours}  (95% interval {low:.1%} to {high:.1%})",
        ]
        return "\n".join([*lines, *published])
