"""The prequential loop."""

from __future__ import annotations

import contextlib
import itertools
import math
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
from streamshift.evaluate.baselines import NO_CHANGE, BaseRate
from streamshift.evaluate.curve import ROUNDING
from streamshift.evaluate.deadlines import BackTest, check_deadline, deadline_in
from streamshift.evaluate.default_models import Lineup
from streamshift.evaluate.result import Result
from streamshift.evaluate.runner import ModelRunner
from streamshift.evaluate.schedule import Round, Schedule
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
    deadline: Any = None,
    default_label: Any = None,
    episode: Hashable = None,
    done: Hashable = None,
    order: str | None = None,
    warmup: int = 0,
    label_rate: float = 1.0,
    positive: Hashable = None,
    single_positive: bool = False,
    share: float | None = None,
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
    deadline, default_label
        Put a `delayed.Deadline` around the model, which may also come with its own. `delay` then
        says when each report comes, and an empty cell there means never. A row with neither a
        report nor a label has the default one. As with `delay`, a number counts rows unless the
        time is a number too.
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
    share
        Adds `precision_at_share` and `recall_at_share`, among this share of the riskiest rows.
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
    settings = Settings.checked(label_rate, warmup, seed, keep_predictions, share)
    check_deadline(deadline, default_label)
    model = Lineup(settings.seed, deadline=deadline, default_label=default_label).with_deadline(
        model
    )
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
    share: float | None
    explains: bool = False  # whether to note the first model's importances

    @classmethod
    def checked(
        cls, label_rate: Any, warmup: Any, seed: Any, keep_predictions: Any, share: Any = None
    ) -> Settings:
        return cls(
            check_number("label_rate", label_rate, high=1.0, closed=True),
            check_integer("warmup", warmup),
            check_integer("seed", seed),
            check_flag("keep_predictions", keep_predictions),
            None if share is None else check_number("share", share, high=1.0),
        )


def task_of(models: Iterable[Any], positive: Hashable, single_positive: bool, seed: int) -> Task:
    kinds, models = set(), list(models)
    for model in models:
        if not isinstance(model, _KINDS):
            raise TypeError(
                "A model must be a River classifier or regressor, such as "
                f"tracking.TrackingClassifier(), not {show(model)}."
            )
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
    runners = [
        ModelRunner(model, is_keyed, settings.seed, settings.explains and not place)
        for place, model in enumerate([*models, *baselines])
    ]
    if settings.share and not isinstance(task, Classification):
        raise ValueError("share= / --share is for two classes. Leave it out.")
    if (back_test := BackTest.of(models, feed, task)) and isinstance(task, Classification):
        task.ranks_unanswered = False
    scorers = []
    for place, runner in enumerate(runners):
        is_baseline = place >= len(models) and not isinstance(runner.model, BaseRate)
        scorers.append(task.scorer(settings.keep_predictions, settings.warmup, is_baseline))
        scorers[-1].meet(runner.model)
    chunks = watch(_spelled(feed, models, task, back_test))
    rounds = _rounds(chunks, feed, models, task, settings, back_test)
    with contextlib.ExitStack() as stack:
        for runner in runners:
            stack.enter_context(runner.running(feed.declared))
        pool = stack.enter_context(ThreadPoolExecutor(os.cpu_count()))
        threads = pool if is_keyed or len(models) > 1 else None
        groups = slice(len(models)), slice(len(models), None)
        pair = next(rounds, None)
        while pair:
            pending: list[tuple[Scorer, Round, Callable[[], Any]]] = []
            for round, group in zip(pair, groups, strict=True):
                if round is None:
                    continue
                if not pending or round is not pair[0]:
                    rows, calls = round.chunk.rows(), task.calls(round)
                for runner, scorer in zip(runners[group], scorers[group], strict=True):
                    own = back_test.calls_for(runner.model, calls) if back_test else calls
                    finish = runner.start(rows, round.chunk.keys, own, length, threads)
                    pending.append((scorer, round, finish))
            pair = next(rounds, None)  # read while the models learn
            for scorer, round, finish in pending:
                scorer.add(round, finish())
            if progress:
                progress(scorers[0].rows, length)
    task.finish()
    for scorer in scorers:
        scorer.finish()
    if not scorers[0].scored:
        raise _nothing_to_score(feed, settings.warmup if scorers[0].labeled else 0)
    no_change = scorers[len(models)].metrics()[task.headline]
    return [
        _result(*each, no_change, feed, settings.share)
        for each in zip(runners, scorers, strict=True)
    ]


def _rounds(
    chunks: Iterator[Chunk],
    feed: Feed,
    models: Sequence[Any],
    task: Task,
    settings: Settings,
    back_test: BackTest | None,
) -> Iterator[tuple[Round | None, Round | None]]:
    """Give each round of the models, and that of the baselines. A deadline makes them differ."""
    rate, seed = settings.label_rate, settings.seed
    if not back_test:
        rounds = Schedule(feed.roles.delay, rate, seed).rounds(
            map(task.encode, chunks), task.may_show
        )
        return ((round, round) for round in rounds)
    # The rows of an earlier run may still wait, so this one's are numbered on from those.
    first = max(int(m._space.updates[0]) for m in map(last_step, models) if is_ours(m))
    ours, theirs = itertools.tee(map(task.encode, back_test.filled(chunks)))
    return itertools.zip_longest(
        back_test.schedule(rate, seed, first).rounds(ours, task.may_show),
        back_test.baselines_rounds(theirs, rate, seed),
    )


def _spelled(
    feed: Feed, models: Sequence[Any], task: Task, back_test: BackTest | None
) -> Iterator[Chunk]:
    if not isinstance(task, Classification | Regression):
        return feed.chunks()
    learners = [learner for learner in map(last_step, models) if is_ours(learner)]
    known = [label for learner in learners for label in learner._space.targets.labels]
    known += [back_test.default] if back_test else []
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


def _result(
    runner: ModelRunner, scorer: Scorer, no_change: float, feed: Feed, share: float | None
) -> Result:
    task, metrics, at_share = scorer.task, scorer.metrics(), scorer.at_share()
    metrics |= scorer.coverage._metrics() if scorer.coverage else {}
    if share and not scorer.is_baseline:
        figures = at_share(share) if at_share else (math.nan, math.nan)
        metrics["precision_at_share"], metrics["recall_at_share"] = figures
    deadlines = [deadline_in(model) for model in runner.models.values() or [runner.model]]
    is_tie = math.isclose(score := metrics[task.headline], no_change, rel_tol=ROUNDING)
    metrics["gain_over_no_change"] = 0.0 if is_tie else task.direction * (score - no_change)
    return Result(
        task=task.name,
        metrics={name: float(value) for name, value in metrics.items()},
        positive=scorer.positive(),
        class_counts=scorer.class_counts(),
        rows=scorer.rows,
        scored=scorer.scored,
        unlabeled=scorer.rows - scorer.labeled,
        unanswered=scorer.unanswered,
        overdue=sum(each.overdue for each in deadlines if each) if deadlines[0] else None,
        findings=list(feed.findings),
        curve=scorer.curve,
        expert_weights=runner.expert_weights,
        feature_importances=runner.importances.shares if runner.importances else {},
        spending=runner.spending,
        models=runner.models,
        seconds=runner.seconds,
        _model=runner.model,
        _records=scorer.records,
        _coverage=scorer.coverage,
        _losses=scorer.losses,
        _at_share=at_share,
    )
