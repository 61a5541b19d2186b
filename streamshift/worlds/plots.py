"""Pictures of an experiment, and of a sweep."""

from __future__ import annotations

import functools
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import SubFigure

from streamshift._plotting import (
    BLUE,
    COLORS,
    GRAY,
    GREEN,
    INK,
    ORANGE,
    PINK,
    Panel,
    add_legend,
    is_narrow,
    new_axes,
)
from streamshift.evaluate.metrics import ERRORS
from streamshift.worlds.sweeps import CONVERGING

if TYPE_CHECKING:
    from streamshift.worlds import Experiment, Sweep

_WORST_SHOWN = 1.8  # times the converging loss: the greatest steps would flatten the rest
_DASHES = "-", "--", "-.", ":"  # so that lines differ in print too


def experiment_panels(study: Experiment) -> list[Panel]:
    better = "Lower" if study.metric in ERRORS else "Higher"
    caption = f"The mean over {study.runs:,} runs, with its 95% band. {better} is better."
    return [Panel("Learning curves", caption, functools.partial(_draw_curves, study), 3.4, 3.0)]


def _draw_curves(study: Experiment, canvas: SubFigure) -> None:
    axes = new_axes(canvas, study._unit(), study._name())
    lines = {}
    styles = zip(itertools.cycle(COLORS), itertools.cycle(_DASHES), strict=False)
    for (name, curve), (color, dashes) in zip(study.curves.items(), styles, strict=False):
        (lines[name],) = axes.plot(curve.steps, curve.mean, dashes, color=color, linewidth=1.4)
        axes.fill_between(curve.steps, curve.low, curve.high, color=color, alpha=0.2, linewidth=0)
    axes.set_xlim(0, curve.steps[-1])
    axes.xaxis.set_major_formatter("{x:,g}")
    means = np.concatenate([each.mean for each in study.curves.values()])
    means = means[np.isfinite(means)]
    if study.metric in ERRORS and len(means) and means.max() > 30 * means.min() > 0:
        axes.set_yscale("log")  # or the first errors would flatten all that follows
        axes.set_ylim(means.min() / 2, means.max() * 2)  # a band may reach down to 0
    add_legend(axes, lines)


def panels(sweep: Sweep) -> list[Panel]:
    losses = Panel(
        "Loss against step size",
        "Lower is better. A small step forgets too slowly, and a large one is too sure of the last "
        "row. The rules that learn their steps stand at the step that they found. Shuffled rows "
        "leave nothing to track, and then a greater step only does harm.",
        functools.partial(_draw_losses, sweep),
        3.3,
        3.5,
    )
    stretch = Panel(
        "Predictions over the colors",
        "The strip shows the color at each look, and the lines what was predicted just before "
        "it. The tracker follows the walker from one half of the ring to the other. The "
        "converging learner settles on the best fixed answer, one half.",
        functools.partial(_draw_stretch, sweep),
        2.6,
        2.6,
    )
    return [losses] if sweep.colors is None else [losses, stretch]


def _draw_losses(sweep: Sweep, canvas: SubFigure) -> None:
    axes, steps = new_axes(canvas, "step size", sweep._loss_name()), sweep._fixed_steps()
    sizes, scores = list(steps.values()), [sweep.scores[name] for name in steps]
    marks: dict[str, Any] = {}
    (marks["fixed step"],) = axes.plot(
        sizes, [score.loss for score in scores], "o-", color=BLUE, markersize=4
    )
    marks[CONVERGING] = axes.axhline(sweep.scores[CONVERGING].loss, color=ORANGE)
    rules = [name for name in sweep.scores if name not in (*steps, CONVERGING)]
    for name, (shape, size, color) in zip(rules, [("D", 9, GREEN), ("x", 7, PINK)], strict=False):
        score = sweep.scores[name]
        (marks[name],) = axes.plot(
            score.last_step, score.loss, shape, color=color, ms=size, mfc="none", mew=1.8
        )
    if not np.isnan(shuffled := [score.shuffled_loss for score in scores]).all():
        (marks["shuffled"],) = axes.plot(sizes, shuffled, "--", color=GRAY, zorder=1.9)
    every = 2 if is_narrow(canvas) else 1
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes[::every], [name.split()[1] for name in steps][::every])
    axes.minorticks_off()
    worst = max(sweep.scores[name].loss for name in (CONVERGING, sweep.best))
    axes.set_ylim(0, _WORST_SHOWN * worst if 0 < worst < np.inf else None)
    add_legend(axes, marks)


def _draw_stretch(sweep: Sweep, canvas: SubFigure) -> None:
    axes = new_axes(canvas, "looks", "probability of black")
    assert sweep.colors is not None
    shown = len(sweep.colors) // (2 if is_narrow(canvas) else 1)
    edges = np.arange(shown + 1)
    marks: dict[str, Any] = {}
    for name, label, color in (
        (sweep.best, f"tracking, {sweep.best}", BLUE),
        (CONVERGING, CONVERGING, ORANGE),
    ):
        chances = sweep.predictions[name][:shown]
        (marks[label],) = axes.step(edges, np.r_[chances, chances[-1]], where="post", color=color)
    low, high = -0.2, -0.06
    axes.stairs(np.where(sweep.colors[:shown], high, low), edges, baseline=low, fill=True, fc=INK)
    axes.stairs([high], [0, shown], baseline=low, color=INK, linewidth=0.8, clip_on=False)
    axes.spines["bottom"].set_color(INK)
    axes.set(xlim=(0, shown), ylim=(low, 1.03), yticks=[0, 0.5, 1])
    add_legend(axes, marks)
