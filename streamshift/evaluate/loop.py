"""The prequential loop."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from river import base

from streamshift._engine import (
    Table,
    check_flag,
    check_integer,
    check_number,
    show,
)
from streamshift._spelling import warn_of_twins
from streamshift.evaluate.result import Result
from streamshift.evaluate.runner import ModelRunner
from streamshift.evaluate.schedule import Schedule
from streamshift.evaluate.scoring.base import Scorer, Task
from streamshift.evaluate.scoring.classification import Classification, PositiveOnly
from streamshift.evaluate.scoring.multi_label import MultiLabel
from streamshift.evaluate.scoring.regression import Regression
from streamshift.stream.feeds import Feed, open_feed
from streamshift.stream.ids import screen
from streamshift.stream.roles import Roles, as_names

Progress = Callable[[int, int | None], None]

_KINDS = base.MultiLabelClassifier, base.Classifier, base.Regressor


def prequential(
    data: Any,
    model: Any,
    *,
    target: Hashable = None,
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
) -> Result:
    """Predict each row, score the prediction, and train the model once the label has come.

    Parameters
    ----------
    data
        A path, what `stream.read` gives, a pandas, polars or pyarrow frame, a pair `(X, y)` of
        arrays, or an iterable of `(x, y)`. Rows are never reordered.
    model
        Any River classifier, multi-label classifier or regressor. It is trained in place.
    target
        The column to predict, in a file or frame.
    ignore
        Columns to leave out.
    categorical
        Columns whose numbers are categories.
    time
        The column that holds each row's time; in a table, by default its lone column of dates.
        It is no feature, but a date gives the features `<name>.weekday` and `<name>.hour`.
    key
        A column. Each of its values gets a copy of the model.
    delay
        As in River, `delay=k` learns row i just before it predicts row i + k. With a time, it may
        be a duration (a `timedelta`, or text like "90min") or a column of label times. If the
        time is a number, so is a duration.
    label_rate
        The share of labels that the model gets to see. All of them are scored.
    positive
        Hides all classes but this one. The model learns True for it and None for any other row,
        and answers True or False. `label_rate` is then the share of positives that it is told of.
    single_positive
        Shows a multi-label model one of each row's true labels, chosen at random.
    seed
        Seeds the choice of those labels.
    keep_predictions
        Whether to keep a prediction for each row. Nothing else grows with the stream.
    progress
        Called now and then with the rows done, and their total if it is known.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import evaluate, tracking
    >>> result = evaluate.prequential(datasets.Bananas(), tracking.TrackingClassifier(), delay=50)
    >>> result.scored, round(result.metrics["accuracy"], 1)
    (5300, 0.9)

    """
    settings = Settings.checked(label_rate, seed, keep_predictions)
    task = task_of([model], positive, single_positive, settings.seed)
    roles = Roles(target, as_names(ignore), as_names(categorical), time, key, delay)
    feed = screen(open_feed(data, roles), [model], may_drop=False)
    return run(feed, [model], task, settings, progress)[0]


class Settings(NamedTuple):
    label_rate: float
    seed: int
    keep_predictions: bool

    @classmethod
    def checked(cls, label_rate: Any, seed: Any, keep_predictions: Any) -> Settings:
        return cls(
            check_number("label_rate", label_rate, high=1.0, closed=True),
            check_integer("seed", seed),
            check_flag("keep_predictions", keep_predictions),
        )


def task_of(models: Iterable[Any], positive: Hashable, single_positive: bool, seed: int) -> Task:
    kinds = set()
    for model in models:
        if not isinstance(model, _KINDS):
            raise TypeError(f"A model must be a River classifier or regressor, not {show(model)}.")
        kinds.add(next(kind for kind in _KINDS if isinstance(model, kind)))
    if len(kinds) != 1:
        raise ValueError(
            "models must hold one model or more: all classifiers, all multi-label classifiers, "
            "or all regressors."
        )
    if positive is not None and kinds != {base.Classifier}:
        raise ValueError("positive= needs a classifier, such as positive.PositiveUnlabeled().")
    if kinds == {base.MultiLabelClassifier}:
        return MultiLabel(check_flag("single_positive", single_positive), seed)
    if single_positive:
        raise ValueError("single_positive= needs a multi-label model: positive.SinglePositive().")
    if kinds == {base.Regressor}:
        return Regression()
    return Classification() if positive is None else PositiveOnly(positive)


def run(
    feed: Feed, models: Sequence[Any], task: Task, settings: Settings, progress: Progress | None
) -> list[Result]:
    """Run some models over a stream in one pass. The last result is that of no-change."""
    is_keyed = feed.roles.key is not None
    runners = [ModelRunner(model, is_keyed, settings.seed) for model in [*models, task.baseline()]]
    scorers = [task.scorer(settings.keep_predictions, each is runners[-1]) for each in runners]
    for runner in runners:
        runner.prepare()
    schedule = Schedule(feed.roles.delay, settings.label_rate, settings.seed)
    rounds = schedule.rounds(map(task.encode, feed.chunks), task.may_show)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        threads = pool if is_keyed or len(models) > 1 or feed.is_typed else None
        round = next(rounds, None)
        while round:
            chunk, calls = round.chunk, task.calls(round)
            rows = Table(chunk.x, len(chunk.y)) if chunk.is_table() else chunk.x
            pending = [
                each.start(rows, chunk.keys, calls, feed.length, threads) for each in runners
            ]
            coming = next(rounds, None)  # read while the models learn
            for each, finish in zip(scorers, pending, strict=True):
                each.add(round, finish())
            if progress:
                progress(scorers[0].rows, feed.length)
            round = coming
    warn_of_twins(scorers[-1].class_counts())
    baseline = scorers[-1].metrics()[task.headline]
    return [_result(*each, baseline) for each in zip(runners, scorers, strict=True)]


def _result(runner: ModelRunner, scores: Scorer, baseline: float) -> Result:
    task, metrics = scores.task, scores.metrics()
    metrics["gain_over_no_change"] = task.direction * (metrics[task.headline] - baseline) + 0.0
    return Result(
        task=task.name,
        metrics={name: float(value) for name, value in metrics.items()},
        positive=scores.positive(),
        class_counts=scores.class_counts(),
        rows=scores.rows,
        scored=scores.scored,
        curve=scores.curve,
        expert_weights=runner.expert_weights,
        spending=runner.spending,
        model=runner.model,
        models=runner.models,
        seconds=runner.seconds,
        _recall=scores.recall,
    )
