"""Pictures of how models fared over a stream."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.markers import CARETUPBASE
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from streamshift._plotting import (
    BLUE,
    COLORS,
    GRAY,
    INK,
    ORANGE,
    Panel,
    add_legend,
    is_narrow,
    new_axes,
)
from streamshift.evaluate.curve import Curve
from streamshift.evaluate.metrics import BALANCED, ERRORS, METRIC_NAMES
from streamshift.evaluate.scoring.coverage import Coverage

if TYPE_CHECKING:
    from streamshift.monitor import Alarm

_WINDOWS = 20  # in a stream
_DRAWN_FEATURES = 6
# Of the score, and of what the running gain adds up.
_TITLES = {
    "accuracy": ("Accuracy", "extra right answers"),
    BALANCED: ("Balanced accuracy", "extra right answers, weighted"),
    "log_loss": ("Log loss", "log loss saved"),
    "sample_f1": ("Sample F1", "extra F1"),
    "mse": ("Mean squared error of the values", "squared error saved"),
    "mae": ("Mean absolute error", "absolute error saved"),
}
_WITH_PREFIX = EngFormatter(sep="")  # 250k, 1.5M


class History(NamedTuple):
    """What can be drawn of one model's run."""

    rows: int
    scored: int
    curve: Curve
    spending: Curve | None
    expert_weights: dict[int, dict[str, float]]
    coverage: Coverage | None
    importances: dict[int, dict[Hashable, float]]


def panels(
    results: Mapping[str, History], metric: str, alarms: Sequence[Alarm] = ()
) -> list[Panel]:
    """Picture one metric of some results on one stream. The first two are the duel."""
    (name, first), *others = results.items()
    window = max(1, int(float(f"{first.rows / _WINDOWS:.1g}")))
    score, gain = _TITLES[metric]
    better = "Lower" if metric in ERRORS else "Higher"
    marks = " Triangles mark the alarms on the inputs." if alarms else ""
    chosen = [
        Panel(
            f"{score} over time",
            f"Each point covers about the last {window:,} rows. {better} is better.{marks}",
            functools.partial(_draw_rolling, results, metric, window, alarms),
        )
    ]
    if others:
        rival, second = others[0]
        chosen.append(
            Panel(
                f"What {name} gains over {rival}",
                f"The running total of {gain}. Where the line climbs, "
                f"{name} is doing better; where it falls, {rival} is.",
                functools.partial(_draw_gain, first, second, metric),
                2.4,
                2.3,
            )
        )
    if bands := {name: result.coverage for name, result in results.items() if result.coverage}:
        chosen += [
            Panel(
                "Coverage over time",
                f"The share of about the last {window:,} labels that lay within their interval or "
                "set. The dashed line is the level that was asked for.",
                functools.partial(_draw_coverage, bands, "coverage", first.rows, window),
                2.4,
            ),
            Panel(
                "Width over time",
                "The mean width of the intervals, or the labels in a set. At the same coverage, "
                "lower is better.",
                functools.partial(_draw_coverage, bands, "width", first.rows, window),
                2.4,
            ),
        ]
    if samplers := {name: result for name, result in results.items() if result.spending}:
        chosen.append(
            Panel(
                f"{score} against labels spent",
                f"The score over all rows so far, by how many labels had been asked for. "
                f"{better} is better.",
                functools.partial(_draw_spending, samplers, metric, window),
            )
        )
    if first.expert_weights:
        chosen.append(
            Panel(
                "Which experts held the weight",
                f"The answer of {name} blends those of its experts. Each band is one family's "
                "share of the blend.",
                functools.partial(_draw_experts, first),
            )
        )
    if len(first.importances) > 1:
        chosen.append(
            Panel(
                "Which features mattered",
                f"Each line is one feature's share of the contributions to the answers of {name}. "
                f"At most {_DRAWN_FEATURES} are drawn. Heed only changes that last.",
                functools.partial(_draw_importances, first),
            )
        )
    return chosen


def _tick(value: float, _: Any) -> str:
    """Spell a tick in full. A common factor above the axis would run into the legend."""
    return _WITH_PREFIX(value) if 1e5 <= abs(value) < 1e9 else f"{value:z,.5g}"


def _row_axes(canvas: SubFigure, rows: int, ylabel: str) -> Axes:
    axes = new_axes(canvas, "rows", ylabel)
    axes.set_xlim(0, max(rows, 1))
    ticks = 4 if is_narrow(canvas) else 8
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(_tick if rows < 100_000 else _WITH_PREFIX)
    if not is_narrow(canvas):  # equal margins line up the rows of all panels
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, canvas.figure, x=-0.6))
    return axes


def _draw_rolling(
    results: Mapping[str, History],
    metric: str,
    window: int,
    alarms: Sequence[Alarm],
    canvas: SubFigure,
) -> None:
    axes = _row_axes(canvas, next(iter(results.values())).rows, METRIC_NAMES[metric])
    lines, colors = {}, itertools.cycle(COLORS)
    for place, (name, result) in enumerate(results.items()):
        full = result.curve.rows >= window  # the first guesses alone would set the scale
        is_baseline = 0 < place == len(results) - 1
        (lines[name],) = axes.plot(
            result.curve.rows[full],
            result.curve.rolling(window, balanced=metric == BALANCED)[full],
            color=GRAY if is_baseline else next(colors),
            linewidth=1.0 if is_baseline else 1.5,
            zorder=2 + 1 / (1 + place),
        )
    if alarms:
        (lines["shift alarm"],) = axes.plot(
            [alarm.row + 1 for alarm in alarms],
            np.zeros(len(alarms)),
            linestyle="none",
            marker=CARETUPBASE,
            color=INK,
            clip_on=False,
            transform=axes.get_xaxis_transform(),
        )
    _label_scores(axes, metric, lines)


def _draw_coverage(
    bands: Mapping[str, Coverage], metric: str, rows: int, window: int, canvas: SubFigure
) -> None:
    axes, lines = _row_axes(canvas, rows, metric), {}
    for (name, band), color in zip(bands.items(), itertools.cycle(COLORS), strict=False):
        curve = band.covered if metric == "coverage" else band.width
        full = curve.rows >= window
        (lines[name],) = axes.plot(curve.rows[full], curve.rolling(window)[full], color=color)
        if metric == "coverage":
            axes.axhline(band.level, color=GRAY, linewidth=0.8, linestyle="--")
    _label_scores(axes, metric, lines)


def _draw_spending(
    results: Mapping[str, History], metric: str, window: int, canvas: SubFigure
) -> None:
    axes = new_axes(canvas, "labels spent", METRIC_NAMES[metric])
    lines = {}
    for (name, result), color in zip(results.items(), itertools.cycle(COLORS), strict=False):
        assert result.spending
        full = result.curve.rows >= window
        spent = result.spending.sums.cumsum()
        scores = result.curve.rolling(2 * result.rows, balanced=metric == BALANCED)
        (lines[name],) = axes.plot(spent[full], scores[full], color=color)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4 if is_narrow(canvas) else 8, integer=True))
    axes.xaxis.set_major_formatter(_tick)
    _label_scores(axes, metric, lines)


def _label_scores(axes: Axes, metric: str, lines: Mapping[str, Any]) -> None:
    if metric not in ERRORS:
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, -0.01), min(high, 1 + (high - low) / 50))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    else:
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(_tick)
    add_legend(axes, lines)


def _draw_gain(first: History, second: History, metric: str, canvas: SubFigure) -> None:
    axes = _row_axes(canvas, first.rows, _TITLES[metric][1].removeprefix("extra "))
    (sums, counts), (rivals, theirs) = (
        r.curve._columns(metric == BALANCED) for r in (first, second)
    )
    rivals = np.where(counts == theirs, rivals, sums)  # where only one of them had answers
    # Each class weighs as if it had an even share of the rows.
    weights = first.scored / counts.shape[1] / np.maximum(counts.sum(axis=0), 1)
    rows = np.r_[0, first.curve.rows]
    gain = (-1 if metric in ERRORS else 1) * np.r_[0, (sums - rivals) @ weights].cumsum()
    for side, color in (np.maximum, BLUE), (np.minimum, ORANGE):
        axes.fill_between(rows, side(gain, 0), color=color, alpha=0.2, linewidth=0)
    axes.axhline(0, color=GRAY, linewidth=0.8)
    axes.plot(rows, gain, color=INK, linewidth=1.3)
    axes.yaxis.set_major_formatter(_tick)


def _draw_experts(result: History, canvas: SubFigure) -> None:
    axes = _row_axes(canvas, result.rows, "share of the weight")
    families: dict[str, np.ndarray] = {}
    for moment, weights in enumerate(result.expert_weights.values()):
        for expert, weight in weights.items():
            family = expert.split(",")[0]
            families.setdefault(family, np.zeros(len(result.expert_weights)))[moment] += weight
    rows = [0, *result.expert_weights, result.rows]
    shares = (np.pad(each, 1, "edge") for each in families.values())
    bands = axes.stackplot(rows, *shares, colors=COLORS[2:], linewidth=0, alpha=0.85)
    axes.set_ylim(0, 1)
    axes.grid(visible=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes, dict(zip(families, bands, strict=True)))


def _draw_importances(result: History, canvas: SubFigure) -> None:
    axes, moments = _row_axes(canvas, result.rows, "importance"), result.importances
    names = dict.fromkeys(name for shares in moments.values() for name in shares)
    series = {name: [shares.get(name, 0.0) for shares in moments.values()] for name in names}
    # By their squares, so that one that led for a while comes before one that always trailed.
    leading = sorted(series, key=lambda name: -np.square(series[name]).sum())[:_DRAWN_FEATURES]
    lines = {
        str(name): axes.plot(list(moments), series[name], color=color)[0]
        for name, color in zip(leading, COLORS, strict=False)
    }
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_legend(axes, lines)
