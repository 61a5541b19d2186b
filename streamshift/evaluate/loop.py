"""The prequential loop."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from river import base

from streamshift._engine import check_flag, check_integer, check_number, show
from streamshift._engine.estimator import session_of
from streamshift._engine.features import NumbersAsTextWarning
from streamshift._engine.table import Table
from streamshift.evaluate.feeds import Feed, open_feed
from streamshift.evaluate.players import Answers, NoChange, Player
from streamshift.evaluate.result import Result
from streamshift.evaluate.roles import Roles, as_names
from streamshift.evaluate.schedule import Round, Schedule
from streamshift.evaluate.scores import Classification, Regression, Scores, Task

Progress = Callable[[int, int | None], None]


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
        Any River classifier or regressor. It is trained in place.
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
    task = task_of([model])
    roles = Roles(target, as_names(ignore), as_names(categorical), time, key, delay)
    settings = check_settings(label_rate, seed, keep_predictions)
    return run(open_feed(data, roles), [model], task, *settings, progress)[0]


def check_settings(label_rate: Any, seed: Any, keep_predictions: Any) -> tuple[float, int, bool]:
    return (
        check_number("label_rate", label_rate, high=1.0, closed=True),
        check_integer("seed", seed),
        check_flag("keep_predictions", keep_predictions),
    )


def task_of(models: Iterable[Any]) -> Task:
    tasks = set()
    for model in models:
        if not isinstance(model, base.Classifier | base.Regressor):
            raise TypeError(f"A model must be a River classifier or regressor, not {show(model)}.")
        tasks.add(isinstance(model, base.Classifier))
    if len(tasks) != 1:
        raise ValueError("models must hold one model or more: all classifiers, or all regressors.")
    return Classification() if tasks.pop() else Regression()


def run(
    feed: Feed,
    models: Sequence[Any],
    task: Task,
    label_rate: float,
    seed: int,
    keep_predictions: bool,
    progress: Progress | None,
) -> list[Result]:
    """Run some models over a stream in one pass. The last result is that of no-change."""
    players = [Player(model, feed.roles.key is not None, seed) for model in [*models, NoChange()]]
    scores = [Scores(task, keep_predictions) for _ in players]
    for player in players:
        player.prepare()
    chunks = (chunk._replace(y=task.encode(chunk.y)) for chunk in feed.chunks)
    with warnings.catch_warnings(), ThreadPoolExecutor(os.cpu_count()) as pool:
        if feed.has_categories:
            warnings.simplefilter("ignore", NumbersAsTextWarning)
        for round in Schedule(feed.roles.delay, label_rate, seed).rounds(chunks):
            for each, answers in zip(scores, _play(players, round, task, feed, pool), strict=True):
                each.add(round, answers)
            if progress:
                progress(scores[0].rows, feed.length)
    baseline = scores[-1].metrics()[task.headline]
    return [_result(*each, baseline) for each in zip(players, scores, strict=True)]


def _play(
    players: list[Player], round: Round, task: Task, feed: Feed, pool: ThreadPoolExecutor
) -> list[list[Answers]]:
    chunk, calls = round.chunk, round.calls._replace(labels=task.labels)
    is_table = isinstance(chunk.x, dict) or chunk.x.ndim == 2
    arguments = (
        Table(chunk.x, len(chunk.y)) if is_table else chunk.x,
        chunk.keys,
        calls,
        feed.length,
    )
    # Only the compiled loop lets go of the GIL, so only it gains from a thread.
    compiled = [player for player in players if is_table and session_of(player.model)]
    futures = {player: pool.submit(player.play, *arguments) for player in compiled[1:]}
    done = {player: player.play(*arguments) for player in players if player not in futures}
    return [futures[player].result() if player in futures else done[player] for player in players]


def _result(player: Player, scores: Scores, baseline: float) -> Result:
    task, metrics = scores.task, scores.metrics()
    metrics["gain_over_no_change"] = task.direction * (metrics[task.headline] - baseline) + 0.0
    if isinstance(player.model, NoChange):
        metrics.pop("log_loss", None)  # it gives no probabilities
    return Result(
        task=task.name,
        metrics=metrics,
        rows=scores.rows,
        scored=scores.scored,
        curve=scores.curve,
        expert_weights=player.expert_weights,
        spending=player.spending,
        model=player.model,
        models=player.models,
        seconds=player.seconds,
        _recall=scores.recall,
    )
