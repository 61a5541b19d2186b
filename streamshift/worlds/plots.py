"""Pictures of a sweep in the Black and White world."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from matplotlib.figure import SubFigure

from streamshift._plotting import (
    BLUE,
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
from streamshift.worlds.sweeps import CONVERGING, FIXED_STEPS, Sweep

_WORST_SHOWN = 1.25  # the greatest steps lose so much that they would flatten the rest


def panels(sweep: Sweep) -> list[Panel]:
    return [
        Panel(
            "Loss against step size",
            "Lower is better. A small step forgets the last color too slowly, and a large one is "
            "too sure of it. IDBD and Autostep stand at the step that they found for themselves. "
            "Shuffled colors leave nothing to track, and then a greater step only does harm.",
            functools.partial(_draw_losses, sweep),
            3.3,
            3.5,
        ),
        Panel(
            "Predictions over the colors",
            "The strip shows the color at each look, and the lines what was predicted just before "
            "it. The tracker follows the walker from one half of the ring to the other. The "
            "converging learner settles on the best fixed answer, one half.",
            functools.partial(_draw_stretch, sweep),
            2.6,
            2.6,
        ),
    ]


def _draw_losses(sweep: Sweep, canvas: SubFigure) -> None:
    axes = new_axes(canvas, "step size", "log loss")
    sizes, scores = list(FIXED_STEPS.values()), [sweep.scores[name] for name in FIXED_STEPS]
    marks: dict[str, Any] = {}
    (marks["fixed step"],) = axes.plot(
        sizes, [score.loss for score in scores], "o-", color=BLUE, markersize=4
    )
    marks[CONVERGING] = axes.axhline(sweep.scores[CONVERGING].loss, color=ORANGE)
    for name, shape, size, color in ("IDBD", "D", 9, GREEN), ("Autostep", "x", 7, PINK):
        score = sweep.scores[name]
        (marks[name],) = axes.plot(
            score.last_step, score.loss, shape, color=color, ms=size, mfc="none", mew=1.8
        )
    (marks["shuffled"],) = axes.plot(
        sizes, [score.shuffled_loss for score in scores], "--", color=GRAY, zorder=1.9
    )
    every = 2 if is_narrow(canvas) else 1
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes[::every], [name.split()[1] for name in FIXED_STEPS][::every])
    axes.minorticks_off()
    axes.set_ylim(0, _WORST_SHOWN)
    add_legend(axes, marks)


def _draw_stretch(sweep: Sweep, canvas: SubFigure) -> None:
    axes = new_axes(canvas, "looks", "probability of black")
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
