"""Several models side by side on one stream."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshift._engine import show
from streamshift._engine.values import clean_class
from streamshift.evaluate.curve import Difference
from streamshift.evaluate.feeds import Feed, open_feed
from streamshift.evaluate.lineup import TASKS, lineup
from streamshift.evaluate.loop import Progress, check_settings, run, task_of
from streamshift.evaluate.result import METRIC_NAMES, Result, format_difference
from streamshift.evaluate.roles import Roles, as_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_CHANGE = "no-change"
_MAX_WHOLE_CLASSES, _MIN_ROWS_A_CLASS = 50, 5


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """The results of some models on one stream. `comparison[name]` is one model's `Result`.

    Attributes
    ----------
    results
        Each model's result by name, with "no-change" last.
    """

    results: dict[str, Result]

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    @property
    def task(self) -> str:
        return self[NO_CHANGE].task

    @property
    def difference(self) -> Difference:
        """The first model's accuracy or MAE less the second's, with its 95 % interval."""
        first, second, *_ = self.results.values()
        return Difference.between(first.curve, second.curve)

    @property
    def verdict(self) -> str:
        """The difference, in a sentence."""
        (first, second, *_), (mean, low, high) = self.results, self.difference
        if not self[first].scored:
            return "No row has a label, so nothing was scored."
        if np.isinf(high):
            return f"There is no clear difference between {first} and {second}: too few labels."
        classifies = self.task == "classification"
        if not classifies:
            mean, low, high = -mean, -high, -low
        if mean < 0:
            first, second, mean, low, high = second, first, -mean, -high, -low
        lead, start, end = (
            format_difference(value + 0.0, self.task) for value in (mean, low, high)
        )
        unit = "points of accuracy" if classifies else "in MAE"
        size = f"{lead} {unit} (95% interval {start} to {end})"
        if self.difference.is_clear:
            return f"{first} beats {second} by {size}."
        return f"There is no clear difference between {first} and {second}: {size}."

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in table
        ]
        return "\n".join([*lines, "", self.verdict])

    def plot(self) -> Figure:
        """Draw the rolling scores, the first model's running gain, and its experts' weights."""
        from streamshift.evaluate.plots import draw

        return draw(self.results)

    def _table(self) -> list[list[str]]:
        metrics = next(iter(self.results.values())).metrics
        rows = [[name, *map(result._format, metrics)] for name, result in self.results.items()]
        table = [["model", *(METRIC_NAMES[name] for name in metrics)], *rows]
        spent = [
            f"{each.labels_spent:,}" if each.spending else "" for each in self.results.values()
        ]
        if any(spent):
            table = [
                [*row, cell] for row, cell in zip(table, ["labels spent", *spent], strict=True)
            ]
        return table


def compare(
    data: Any,
    models: Mapping[str, Any] | None = None,
    *,
    target: Hashable = None,
    task: str | None = None,
    ignore: Hashable | Iterable[Hashable] = (),
    categorical: Hashable | Iterable[Hashable] = (),
    time: Hashable = None,
    key: Hashable = None,
    delay: Any = None,
    label_rate: float = 1.0,
    seed: int = 0,
    keep_predictions: bool = True,
    progress: Progress | None = None,
) -> Comparison:
    """Run clones of some models, and the no-change baseline, over the same rows and labels.

    The arguments are those of `prequential`, and these two.

    Parameters
    ----------
    models
        River models by name. The default is a tracking and a converging one, seeded by `seed`.
    task
        "classification" or "regression". By default the models decide, or else the target: text,
        true and false, and up to 50 whole numbers that keep coming back are classes.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import evaluate
    >>> duel = evaluate.compare(datasets.WaterFlow(), time="Time")
    >>> duel.task, list(duel.results)
    ('regression', ['tracking', 'converging', 'no-change'])
    >>> duel.verdict
    'tracking beats converging by ...'

    """
    if task is not None and task not in TASKS:
        raise ValueError(f'task must be "classification" or "regression", not {show(task)}.')
    if not isinstance(models, Mapping | None) or NO_CHANGE in (models or ()):
        raise TypeError(f"models must be a dict from names, other than {NO_CHANGE!r}, to models.")
    if models is not None and task not in (None, task_of(models.values()).name):
        raise ValueError(f"These models are not for {task}. Leave task= out, or give others.")
    settings = check_settings(label_rate, seed, keep_predictions)
    feed = open_feed(data, Roles(target, as_names(ignore), as_names(categorical), time, key, delay))
    if models is None:
        models = lineup(task or infer_task(feed), seed)
    clones = [model.clone() for model in models.values()]
    results = run(feed, clones, task_of(clones), *settings, progress)
    names = [*map(str, models), NO_CHANGE]
    return Comparison(dict(zip(names, results, strict=True)))


def infer_task(feed: Feed) -> str:
    labels: set[Hashable] = set()
    count = 0
    for y in feed.targets():
        values = y[y == y].tolist() if y.dtype.kind == "f" else y.tolist()
        cleaned = [label for label in map(clean_class, values) if label is not None]
        labels.update(cleaned)
        count += len(cleaned)
        if any(isinstance(label, str | bool) for label in labels):
            return "classification"
        if len(labels) > _MAX_WHOLE_CLASSES or not all(isinstance(each, int) for each in labels):
            return "regression"
    return "classification" if len(labels) <= max(2, count / _MIN_ROWS_A_CLASS) else "regression"
