"""What a page says of adapting from one file to another."""

from __future__ import annotations

import functools

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.ticker import PercentFormatter

from streamshift._plotting import BLUE, ORANGE, Panel, add_legend, new_axes
from streamshift._studies.adaptation import Adaptation
from streamshift.report.page import write
from streamshift.report.sections import Section, TextTable, describe

__all__ = ["write"]

_PICTURED_FEATURES, _LISTED_FEATURES = 3, 50


@describe.register
def _adaptation(result: Adaptation) -> Section:
    pair = result.pair
    tables = [
        TextTable(
            "Scores on the target",
            result.score_table(),
            "No model learnt these labels. The margin is 95%, for the choice of rows.",
        ),
        TextTable(
            "Features that moved",
            result.feature_table(_LISTED_FEATURES),
            "The distance runs from 0 for alike to 1 for nothing in common. A number is summed up "
            "by its mean and deviation, and a category by the value whose share changed most.",
        ),
    ]
    numbers = [
        each.feature
        for each in result.movements
        if each.moved and pair.source[each.feature].dtype != object
    ]
    panels = [
        Panel(
            f"Where {name} lies",
            "The share of each file's values that are at most so large.",
            functools.partial(_draw_distributions, pair.source[name], pair.target[name]),
        )
        for name in numbers[:_PICTURED_FEATURES]
    ]
    return Section(
        "Adapting to another domain",
        f"{result.task} of {pair.label}, from {len(pair.source_labels):,} rows "
        f"to {len(pair.target_labels):,}",
        result.verdict,
        " ".join(["Models learnt the labeled source and the unlabeled target.", *result.notes]),
        [*(table for table in tables if table.rows), *panels],
        [finding.message for finding in result.findings],
    )


def _draw_distributions(source: np.ndarray, target: np.ndarray, canvas: SubFigure) -> None:
    axes, shares, lines = new_axes(canvas, "value", ""), np.linspace(0.005, 0.995, 199), {}
    for name, column, color in ("source", source, BLUE), ("target", target, ORANGE):
        (lines[name],) = axes.plot(np.nanquantile(column, shares), shares, color=color)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes, lines)
