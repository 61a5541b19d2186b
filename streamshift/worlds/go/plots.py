"""Pictures of a match."""

from __future__ import annotations

import functools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import SubFigure
from matplotlib.patches import Circle, Rectangle
from matplotlib.ticker import PercentFormatter

from streamshift._plotting import BLUE, GRAY, INK, Panel, add_legend, is_narrow, new_axes
from streamshift.worlds.go.board import COLUMNS, name_of
from streamshift.worlds.go.results import Illustration, Match
from streamshift.worlds.go.rules import BLACK

_WORTH = LinearSegmentedColormap.from_list("worth", ["#cc79a7", "#f5f5f2", "#2fb58f"])


def panels(match: Match) -> list[Panel]:
    view = match.illustration
    ours, theirs = (
        name_of(view.tracking_move, match.size),
        name_of(view.converging_move, match.size),
    )
    moves = "Both would play" if ours == theirs else f"The converging agent would play {theirs}"
    moves += f" {ours}." if ours == theirs else f" and the tracker {ours}."
    return [
        Panel(
            "The tracker's wins",
            "Equal agents would each win half of all the games. Black has a large advantage on "
            "this board, so the games as White say the most.",
            functools.partial(_draw_wins, match),
        ),
        Panel(
            f"One position, {view.to_move.capitalize()} to play",
            "Each number is what a stone on that point adds to the mover's log odds of winning, "
            "by the agent's 1x1 weights. The converging agent has one set of weights for all "
            f"positions, while the tracker's are about this one. {moves} The position is picked "
            "to show a difference, and is not typical.",
            functools.partial(_draw_position, view),
            3.9,
            7.2,
        ),
    ]


def _draw_wins(match: Match, canvas: SubFigure) -> None:
    axes = new_axes(canvas, "", "games won")
    places, bars, size = np.arange(3), {}, 7.5 if is_narrow(canvas) else 9
    for number, (name, rates) in enumerate(match._rates().items()):
        offset, color = 0.19 * (2 * number + 1 - len(match._rates())), [BLUE, GRAY][number]
        bars[name] = axes.bar(places + offset, list(rates.values()), 0.36, color=color)
        axes.bar_label(bars[name], fmt=lambda rate: f"{100 * rate:.3g}%", size=size, color=INK)
    axes.set_xticks(places, ["as Black", "as White", "total"])
    axes.set(ylim=(0, 1.09), yticks=[0, 0.25, 0.5, 0.75, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes, bars)


def _draw_position(view: Illustration, canvas: SubFigure) -> None:
    shape = (2, 1) if is_narrow(canvas) else (1, 2)
    left, right = canvas.subplots(*shape, gridspec_kw={"hspace": 0.07})
    _draw_board(left, "Converging", view.board, view.converging_weights, view.converging_move)
    _draw_board(right, "Tracking", view.board, view.tracking_weights, view.tracking_move)


def _draw_board(
    axes: Axes, agent: str, board: np.ndarray, weights: np.ndarray, move: tuple[int, int]
) -> None:
    """Color each board on its own scale: only the order of an agent's weights sways its move."""
    side, font = len(board), min(9.0, 52 / len(board))
    least, greatest = weights[board == 0].min(), weights[board == 0].max()
    for (row, column), stone in np.ndenumerate(board):
        worth = 0.0 if stone else weights[row, column]
        color = _WORTH(0.5 + (worth and worth / (greatest if worth > 0 else -least) / 2))
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=color, ec="white", lw=2))
        if stone:
            axes.add_patch(Circle((column, row), 0.4, fc=INK if stone == BLACK else "w", ec=INK))
        else:
            axes.text(column, row, f"{worth:+z.2f}", ha="center", va="center", size=font, color=INK)
    axes.add_patch(Circle(move[::-1], 0.42, fill=False, ec=INK, lw=1.8, linestyle=(0, (2, 1))))
    axes.set(xlim=(-0.5, side - 0.5), ylim=(side - 0.5, -0.5), aspect="equal")
    axes.set_xticks(range(side), list(COLUMNS[:side]))
    axes.set_yticks(range(side), [str(side - row) for row in range(side)])
    axes.tick_params(length=0, labelsize=9, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.set_title(f"{agent} plays {name_of(move, side)}", size=11, color=INK)
