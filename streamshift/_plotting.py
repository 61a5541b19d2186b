"""The look that all of streamshift's pictures share."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

# After Okabe and Ito's colors, which color-blind readers can tell apart.
COLORS = BLUE, ORANGE, GREEN, PINK, *_ = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7"),
    *("#56b4e9", "#e69f00", "#7f7fbf", "#f0e442"),
)
INK, GRAY, FAINT = "#1f2933", "#8a939c", "#e4e7eb"
WIDE, NARROW = 8.0, 3.6  # inches: a page, and a phone

_LONGEST_NAME = 36


class Panel(NamedTuple):
    """One picture, which can be drawn at any width."""

    title: str
    caption: str
    draw: Callable[[SubFigure], None]
    height: float = 2.9
    narrow_height: float = 2.9


class Picture(Figure):
    """A figure that shows itself in a notebook, with no help from pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def stack(panels: Sequence[Panel], width: float = WIDE, *, titled: bool = True) -> Figure:
    """Draw panels one above the other."""
    heights = [panel.height if width > NARROW else panel.narrow_height for panel in panels]
    figure = Picture(figsize=(width, sum(heights) + 0.3 * titled * len(panels)))
    figure.set_layout_engine("constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for place, panel in enumerate(panels):
        canvas = figure.add_subfigure(grid[place])
        if titled:
            title = plain(panel.title, 80)
            canvas.suptitle(title, x=0.01, ha="left", color=INK, weight="bold", parse_math=False)
        panel.draw(canvas)
    return figure


def is_narrow(canvas: SubFigure) -> bool:
    return canvas.bbox.width / canvas.dpi < (WIDE + NARROW) / 2


def plain(text: str, length: int = _LONGEST_NAME) -> str:
    """Fit a user's text on one short line."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def new_axes(canvas: SubFigure, xlabel: str, ylabel: str) -> Axes:
    axes = canvas.subplots()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(GRAY)
    axes.tick_params(color=GRAY, labelcolor=INK, labelsize=9, left=False, which="both")
    axes.grid(axis="y", color=FAINT)
    axes.set_axisbelow(True)
    axes.set_xlabel(xlabel, color=INK, size=9)
    axes.set_ylabel(ylabel, color=INK, size=9)
    return axes


def add_legend(axes: Axes, entries: Mapping[str, Any]) -> None:
    """Name things above the axes. The names stay text, whatever `$` or `_` they hold."""
    names = [plain(name) for name in entries]
    room = (axes.figure.bbox.width / axes.figure.dpi - 0.7) / (0.45 + 0.068 * max(map(len, names)))
    legend = axes.legend(
        list(entries.values()),
        ["name"] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(1, int(room)),
        frameon=False,
        fontsize=9,
        labelcolor=INK,
        handlelength=1.4,
        columnspacing=1.2,
        borderaxespad=0.1,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
