"""The prequential loop."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from river import base

from streamshift._engine import (
    check_flag,
    check_integer,
    check_number,
    dates,
    is_ours,
    last_step,
    show,
)
from streamshift.evaluate.baselines import NO_CHANGE
from streamshift.evaluate.result import Result
from streamshift.evaluate.runner import ModelRunner
from streamshift.evaluate.schedule import Schedule
from streamshift.evaluate.scoring.base import Scorer, Task
from streamshift.evaluate.scoring.classification import Classification, PositiveOnly
from streamshift.evaluate.scoring.multi_label import MultiLabel
from streamshift.evaluate.scoring.regression import Regression
from streamshift.evaluate.scoring.values import ValuePrediction, task_for_regressors
from streamshift.stream.checks import open_feed
from streamshift.stream.checks.ids import warn_of_ids
from streamshift.stream.chunk import Chunk
from streamshift.stream.feeds import Feed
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
    episode: Hashable = None,
    done: Hashable = None,
    order: str | None = None,
    warmup: int = 0,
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
        arrays, or an iterable of `(x, y)`.
    model
        Any River classifier, multi-label classifier or regressor. It is trained in place.
    target
        The column to predict, in a file or frame. Beside labels that come apart from the
        features, it names a copy of them that is to be left out.
    ignore
        Columns to leave out.
    categorical
        Columns whose numbers are categories.
    time
        The column that holds each row's time; in a table, by default the only one of dates that
        has no gaps and is in some order.
        It is no feature, but a date gives the features `<name>.weekday` and `<name>.hour`.
    key
        A column. Each of its values gets a copy of the model.
    delay
        As in River, `delay=k` learns row i just before it predicts row i + k. With a time, it may
        be a duration (a `timedelta`, or text like "90min") or a column of label times. If the
        time is a number, so is a duration.
    episode, done
        For a `TD` model, whose target is the reward: the column that names each row's episode, and
        the one that marks its end. A table's episodes otherwise end at their last rows. In an
        iterable they may also come as `(x, reward, {"done": True, "episode": 7})`. Such a model
        is scored against the discounted return that followed.
    order
        "time" sorts the rows by time, "file" keeps them as they are, and "shuffle" mixes them. By
        default they are sorted if time takes more than a few steps back. Predictions are always
        in the order of the input.
    warmup
        The number of rows at the start that are predicted and learnt, but not scored.
    label_rate
        The share of labels that the model gets to see. All of them are scored.
    positive
        Hides all classes but this one. The model learns True for it and None for any other row,
        and answers True or False. `label_rate` is then the share of positives that it is told of.
    single_positive
        Shows a multi-label model one of each row's true labels, chosen at random.
    seed
        Seeds the choice of those labels, and the shuffle.
    keep_predictions
        Whether to keep a prediction and probabilities for each row.
        Nothing else grows with the stream.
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
    settings = Settings.checked(label_rate, warmup, seed, keep_predictions)
    task = task_of([model], positive, single_positive, settings.seed)
    roles = Roles(target, as_names(ignore), as_names(categorical), time, key, delay, episode, done)
    feed = open_feed(data, roles, order, settings.seed)
    if is_ours(model):  # River's models may read an id as free text
        warn_of_ids(feed)
    return run(feed, [model], [task.baselines()[NO_CHANGE]], task, settings, progress)[0]


class Settings(NamedTuple):
    label_rate: float
    warmup: int
    seed: int
    keep_predictions: bool

    @classmethod
    def checked(cls, label_rate: Any, warmup: Any, seed: Any, keep_predictions: Any) -> Settings:
        return cls(
            check_number("label_rate", label_rate, high=1.0, closed=True),
            check_integer("warmup", warmup),
            check_integer("seed", seed),
            check_flag("keep_predictions", keep_predictions),
        )


def task_of(models: Iterable[Any], positive: Hashable, single_positive: bool, seed: int) -> Task:
    kinds, models = set(), list(models)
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
        return task_for_regressors(models)
    return Classification() if positive is None else PositiveOnly(positive)


def run(
    feed: Feed,
    models: Sequence[Any],
    baselines: Sequence[Any],
    task: Task,
    settings: Settings,
    progress: Progress | None,
    watch: Callable[[Iterator[Chunk]], Iterator[Chunk]] = iter,
) -> list[Result]:
    """Read, schedule, run and score, in one pass. The first of the baselines is no-change."""
    _check_there_is_something_to_score(feed, settings.warmup)
    _check_episodes(feed, task)
    is_keyed, length = feed.roles.key is not None, feed.data.length
    runners = [ModelRunner(model, is_keyed, settings.seed) for model in [*models, *baselines]]
    scorers = [
        task.scorer(settings.keep_predictions, settings.warmup, is_baseline=place >= len(models))
        for place in range(len(runners))
    ]
    schedule = Schedule(feed.roles.delay, settings.label_rate, settings.seed)
    rounds = schedule.rounds(map(task.encode, watch(_spelled(feed, models, task))), task.may_show)
    with contextlib.ExitStack() as stack:
        for runner in runners:
            stack.enter_context(runner.running(feed.declared))
        pool = stack.enter_context(ThreadPoolExecutor(os.cpu_count()))
        threads = pool if is_keyed or len(models) > 1 else None
        round = next(rounds, None)
        while round:
            chunk, calls = round.chunk, task.calls(round)
            rows = chunk.rows()
            pending = [each.start(rows, chunk.keys, calls, length, threads) for each in runners]
            coming = next(rounds, None)  # read while the models learn
            for scorer, finish in zip(scorers, pending, strict=True):
                scorer.add(round, finish())
            if progress:
                progress(scorers[0].rows, length)
            round = coming
    task.finish()
    for scorer in scorers:
        scorer.finish()
    if not scorers[0].scored:
        raise _nothing_to_score(feed, settings.warmup if scorers[0].labeled else 0)
    no_change = scorers[len(models)].metrics()[task.headline]
    return [_result(*each, no_change, feed) for each in zip(runners, scorers, strict=True)]


def _spelled(feed: Feed, models: Sequence[Any], task: Task) -> Iterator[Chunk]:
    if not isinstance(task, Classification | Regression):
        return feed.chunks()
    learners = [learner for learner in map(last_step, models) if is_ours(learner)]
    known = [label for learner in learners for label in learner._space.targets.labels]
    spelling = feed.spelling([*task.named_classes(), *known])
    return (chunk._replace(y=spelling(chunk.y)) for chunk in feed.chunks())


def _check_there_is_something_to_score(feed: Feed, warmup: int) -> None:
    """Refuse before the model is touched, where that can be known."""
    if feed.data.is_table and all(
        dates.first_value(dates.in_utc(y)) is None for y in feed.column(feed.roles.target)
    ):
        raise _nothing_to_score(feed, 0)
    if warmup and warmup >= (feed.data.length or warmup + 1):
        raise _nothing_to_score(feed, warmup)


def _check_episodes(feed: Feed, task: Task) -> None:
    if isinstance(task, ValuePrediction) and feed.order == "shuffle":
        raise ValueError("A return is a sum over the rows that follow, so they cannot be shuffled.")
    if not isinstance(task, ValuePrediction) and {feed.roles.episode, feed.roles.done} != {None}:
        raise ValueError("episode= and done= are for TD models. For others, ignore those columns.")


def _nothing_to_score(feed: Feed, warmup: int) -> ValueError:
    if warmup:
        return ValueError(
            f"No row was scored: none after the first {warmup:,} has a label. Give a smaller "
            "warmup= / --warmup."
        )
    return ValueError(
        f"No row was scored: the target {show(feed.roles.target)} has no values. Give rows with "
        "labels. To learn or predict without any, use the model's own methods."
    )


def _result(runner: ModelRunner, scorer: Scorer, no_change: float, feed: Feed) -> Result:
    task, metrics = scorer.task, scorer.metrics()
    metrics["gain_over_no_change"] = task.direction * (metrics[task.headline] - no_change) + 0.0
    return Result(
        task=task.name,
        metrics={name: float(value) for name, value in metrics.items()},
        positive=scorer.positive(),
        class_counts=scorer.class_counts(),
        rows=scorer.rows,
        scored=scorer.scored,
        unlabeled=scorer.rows - scorer.labeled,
        unanswered=scorer.unanswered,
        findings=list(feed.findings),
        curve=scorer.curve,
        expert_weights=runner.expert_weights,
        spending=runner.spending,
        models=runner.models,
        seconds=runner.seconds,
        _model=runner.model,
        _records=scorer.records,
    )
