"""Several models side by side on one stream."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshift._engine import check_choice, check_flag, clean_class, show
from streamshift.evaluate.alarms import watch_for_shifts
from streamshift.evaluate.curve import Difference
from streamshift.evaluate.default_models import (
    TASKS,
    default_models,
    positive_only_models,
    single_positive_models,
)
from streamshift.evaluate.loop import Progress, Settings, run, task_of
from streamshift.evaluate.metrics import BALANCED, METRIC_NAMES, format_difference, format_table
from streamshift.evaluate.result import Result
from streamshift.stream.feeds import Feed, open_feed
from streamshift.stream.ids import screen
from streamshift.stream.roles import Roles, as_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamshift._plotting import Panel
    from streamshift.monitor import Alarm

NO_CHANGE = "no-change"
_MAX_WHOLE_CLASSES, _MIN_ROWS_A_CLASS = 50, 5
_OF_TWO_CLASSES = "f1", "roc_auc", "average_precision"


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """The results of some models on one stream. `comparison[name]` is one model's `Result`.

    Attributes
    ----------
    results
        Each model's result by name, with "no-change" last.
    metric
        The metric that leads the table, and that the verdict and the pictures are about.
    alarms
        Where the inputs shifted, and which features moved; None if they were not watched.

    Examples
    --------
    >>> from streamshift import evaluate, worlds
    >>> duel = evaluate.compare(worlds.AbruptDrift(position=2000).take(4000))
    >>> duel.metric, duel.difference.is_clear
    ('accuracy', True)
    >>> duel["tracking"].metrics["accuracy"] > duel["converging"].metrics["accuracy"]
    True

    """

    results: dict[str, Result]
    metric: str
    alarms: list[Alarm] | None
    _conditions: tuple[str, ...] = ()  # what makes this run harder or other than a plain one

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    @property
    def task(self) -> str:
        return self[NO_CHANGE].task

    @property
    def difference(self) -> Difference:
        """The first model's `metric` less the second's, with its 95 % interval."""
        first, second, *_ = self.results.values()
        return Difference.between(first.curve, second.curve, balanced=self.metric == BALANCED)

    @property
    def verdict(self) -> str:
        """The difference, in a sentence."""
        (first, second, *_), (mean, low, high) = self.results, self.difference
        if not self[first].scored:
            return "No row has a label, so nothing was scored."
        if np.isinf(high):
            return f"There is no clear difference between {first} and {second}: too few labels."
        classifies = self.task != "regression"
        if not classifies:
            mean, low, high = -mean, -high, -low
        if mean < 0:
            first, second, mean, low, high = second, first, -mean, -high, -low
        lead, start, end = (
            format_difference(value + 0.0, self.task) for value in (mean, low, high)
        )
        unit = f"points of {METRIC_NAMES[self.metric]}" if classifies else "in MAE"
        size = f"{lead} {unit} (95% interval {start} to {end})"
        if self.difference.is_clear:
            return f"{first} beats {second} by {size}."
        return f"There is no clear difference between {first} and {second}: {size}."

    def __repr__(self) -> str:
        return f"{format_table(self._table())}\n\n{self.verdict}"

    def plot(self) -> Figure:
        """Draw the rolling scores, the first model's running gain, and its experts' weights."""
        from streamshift._plotting import stack

        return stack(self._panels())

    def _panels(self) -> list[Panel]:
        from streamshift.evaluate.plots import panels

        histories = {name: result._history() for name, result in self.results.items()}
        return panels(histories, self.metric, self.alarms or ())

    def _table(self) -> list[list[str]]:
        metrics = self._columns()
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

    def _columns(self) -> list[str]:
        """Choose as many metrics as fit on a line."""
        metrics = list(next(iter(self.results.values())).metrics)
        if self.metric != BALANCED:
            return [name for name in metrics if name not in _OF_TWO_CLASSES]
        return [BALANCED, "accuracy", *(_OF_TWO_CLASSES if "f1" in metrics else ["log_loss"])]


def compare(
    data: Any,
    models: Mapping[str, Any] | None = None,
    *,
    target: Hashable = None,
    task: str | None = None,
    metric: str | None = None,
    alarms: bool = True,
    ignore: Hashable | Iterable[Hashable] = (),
    categorical: Hashable | Iterable[Hashable] = (),
    time: Hashable = None,
    key: Hashable = None,
    delay: Any = None,
    label_rate: float = 1.0,
    positive: Hashable = None,
    single_positive: bool = False,
    seed: int = 0,
    keep_predictions: bool = True,
    progress: Progress | None = None,
) -> Comparison:
    """Run clones of some models, and the no-change baseline, over the same rows and labels.

    The arguments are those of `prequential`, and these.

    Parameters
    ----------
    models
        River models by name. The default is a tracking and a converging one, seeded by `seed`.
        With `positive` or `single_positive`, it is our learner for that, and assume-negative.
    task
        "classification" or "regression". By default the models decide, or else the target: text,
        true and false, and up to 50 whole numbers that keep coming back are classes.
    metric
        For classes, "accuracy" or "balanced_accuracy": what the verdict is about. By default it is
        the second if a class is rare, or with `positive`.
    alarms
        Whether to watch the inputs with a `monitor.ShiftDetector`.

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
    settings = Settings.checked(label_rate, seed, keep_predictions)
    feed = open_feed(data, Roles(target, as_names(ignore), as_names(categorical), time, key, delay))
    if models is None and (positive is not None or single_positive):
        models = positive_only_models(seed) if positive is not None else single_positive_models()
    elif models is None:
        models = default_models(task or infer_task(feed), seed)
    kind = task_of(models.values(), positive, single_positive, settings.seed)
    if task is not None and not kind.name.endswith(task):
        raise ValueError(f"These models are not for {task}. Leave task= out, or give others.")
    if metric is not None and metric != kind.headline:
        if kind.name != "classification":
            raise ValueError(f"metric= is for classes. Leave it out for {kind.name}.")
        check_choice("metric", metric, [kind.headline, BALANCED])
    feed = screen(feed, models.values(), may_drop=True)
    raised: list[Alarm] = []
    if check_flag("alarms", alarms):
        feed = feed._replace(chunks=watch_for_shifts(feed.chunks, raised))
    results = run(feed, [model.clone() for model in models.values()], kind, settings, progress)
    return Comparison(
        dict(zip([*map(str, models), NO_CHANGE], results, strict=True)),
        metric or (results[0]._lead() if positive is None else BALANCED),
        raised if alarms else None,
        tuple(_conditions(feed.roles.key, delay, settings.label_rate, positive)),
    )


def _conditions(key: Hashable, delay: Any, label_rate: float, positive: Hashable) -> Iterator[str]:
    if key is not None:
        yield f"a model for each {show(key)}"
    if delay:
        yield f"delay {delay}"
    if positive is not None or label_rate < 1:
        labels = "labels" if positive is None else f"labels {show(positive)}, and no others,"
        yield f"{100 * label_rate:g}% of the {labels} shown"


def infer_task(feed: Feed) -> str:
    labels: set[Hashable] = set()
    count = 0
    for y in feed.targets():
        values = y[y == y].tolist() if y.dtype.kind == "f" else y.tolist()
        if any(isinstance(label, Mapping | Set) for label in values[:1]):
            raise TypeError(
                "Each row has a set of labels. Give multi-label models, or single_positive=True."
            )
        cleaned = [label for label in map(clean_class, values) if label is not None]
        labels.update(cleaned)
        count += len(cleaned)
        if any(isinstance(label, str | bool) for label in labels):
            return "classification"
        if len(labels) > _MAX_WHOLE_CLASSES or not all(isinstance(each, int) for each in labels):
            return "regression"
    return "classification" if len(labels) <= max(2, count / _MIN_ROWS_A_CLASS) else "regression"
