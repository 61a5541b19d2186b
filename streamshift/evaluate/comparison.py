"""Several models side by side on one stream."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshift._engine import check_choice, check_flag, clean_class, dates, is_ours, show
from streamshift.evaluate.alarms import watch_for_shifts
from streamshift.evaluate.baselines import BASE_RATE, NO_CHANGE, BaseRate
from streamshift.evaluate.curve import FEWEST_ROWS, Difference
from streamshift.evaluate.deadlines import check_deadline, deadline_in, unreported_classes
from streamshift.evaluate.default_models import (
    OLD,
    TASKS,
    Lineup,
    positive_only_models,
    single_positive_models,
    value_models,
)
from streamshift.evaluate.loop import Progress, Settings, run, task_of
from streamshift.evaluate.metrics import BALANCED, LOG_LOSS, METRIC_NAMES, format_table
from streamshift.evaluate.old_model import baseline_names, find_baseline, gives_probabilities
from streamshift.evaluate.result import Result
from streamshift.evaluate.scoring.base import Task
from streamshift.evaluate.scoring.classification import Classification
from streamshift.evaluate.scoring.values import discount_of
from streamshift.evaluate.verdict import Verdict
from streamshift.stream.checks import open_feed, screen
from streamshift.stream.feeds import Feed, Finding
from streamshift.stream.messages import listing
from streamshift.stream.roles import LABEL, Roles, as_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamshift._plotting import Panel
    from streamshift.monitor import Alarm

_MAX_WHOLE_CLASSES, _MIN_ROWS_A_CLASS = 50, 5
_OF_TWO_CLASSES = "f1", "roc_auc", "average_precision"
_ASKED_FOR = (
    "flagged",
    "precision",
    "recall",
    "precision_at_share",
    "recall_at_share",
    "coverage",
    "width",
)


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """The results of some models on one stream. `comparison[name]` is one model's `Result`.

    Attributes
    ----------
    results
        Each model's result by name, with "no-change" last.
    baselines
        The results of "no-change", and of "majority", "base rate" or "running mean".
    findings
        What was wrong with the table, and was put right. Each has a `kind`, `columns` and a
        `message`.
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
    baselines: dict[str, Result]
    findings: list[Finding]
    metric: str
    alarms: list[Alarm] | None
    _conditions: tuple[str, ...] = ()  # what makes this run harder or other than a plain one

    def __getitem__(self, name: str) -> Result:
        return self._all()[name]

    @property
    def task(self) -> str:
        return self[NO_CHANGE].task

    @property
    def difference(self) -> Difference:
        """The first model's `metric` less the second's, with its 95 % interval."""
        first, second, *_ = (each._curve_of(self.metric) for each in self._judged().values())
        return Difference.between(first, second, balanced=self.metric == BALANCED)

    @property
    def beats_baselines(self) -> bool:
        """Whether the best model is clearly better than both baselines."""
        return self._verdict().beats_baselines

    @property
    def verdict(self) -> str:
        """Whether anything beat the baselines, and then the difference, in sentences."""
        return str(self._verdict())

    def _verdict(self) -> Verdict:
        models = {name: result for name, result in self.results.items() if name != NO_CHANGE}
        baselines = {name: each for name, each in self.baselines.items() if name in self._judged()}
        return Verdict(models, baselines, self.metric)

    def _judged(self) -> dict[str, Result]:
        """No-change has no probabilities, and so no log loss."""
        return {name: each for name, each in self._all().items() if self.metric in each.metrics}

    def _all(self) -> dict[str, Result]:
        return self.results | self.baselines

    def __repr__(self) -> str:
        return f"{format_table(self._table())}\n\n{self.verdict}"

    def plot(self) -> Figure:
        """Draw the rolling scores, the first model's running gain, and what it leant on."""
        from streamshift._plotting import stack

        return stack(self._panels())

    def _panels(self) -> list[Panel]:
        from streamshift.evaluate.plots import panels

        shown = self._judged() if self.metric == LOG_LOSS else self.results
        histories = {name: result._history(self.metric) for name, result in shown.items()}
        return panels(histories, self.metric, self.alarms or ())

    def _table(self) -> list[list[str]]:
        metrics = self._columns()
        rows = [[name, *map(result._format, metrics)] for name, result in self._all().items()]
        table = [["model", *(METRIC_NAMES[name] for name in metrics)], *rows]
        for title, field in ("labels spent", "labels_spent"), ("overdue", "overdue"):
            counts = [getattr(result, field) for result in self._all().values()]
            cells = ["" if count is None else f"{count:,}" for count in counts]
            if any(cells):
                table = [[*row, cell] for row, cell in zip(table, [title, *cells], strict=True)]
        return [row for row in table if any(row[1:])]

    def _columns(self) -> list[str]:
        """Choose as many metrics as fit on a line."""
        metrics = list(next(iter(self.results.values())).metrics)
        extra = [n for n in _ASKED_FOR if any(n in each.metrics for each in self.results.values())]
        if self.metric == LOG_LOSS:
            return [LOG_LOSS, *(_OF_TWO_CLASSES[1:] if "f1" in metrics else ["accuracy"]), *extra]
        if self.metric != BALANCED:
            return [name for name in metrics if name not in (*_OF_TWO_CLASSES, *extra)] + extra
        return [BALANCED, "accuracy", *(_OF_TWO_CLASSES if "f1" in metrics else [LOG_LOSS]), *extra]


def compare(
    data: Any,
    models: Mapping[str, Any] | None = None,
    *,
    target: Hashable = None,
    task: str | None = None,
    metric: str | None = None,
    effort: str | None = None,
    baseline: Any = None,
    level: float | None = None,
    alarms: bool = True,
    trust: Hashable | Iterable[Hashable] = (),
    ignore: Hashable | Iterable[Hashable] = (),
    categorical: Hashable | Iterable[Hashable] = (),
    time: Hashable = None,
    key: Hashable = None,
    delay: Any = None,
    deadline: Any = None,
    default_label: Any = None,
    episode: Hashable = None,
    done: Hashable = None,
    discount: float | None = None,
    order: str | None = None,
    warmup: int = 0,
    label_rate: float = 1.0,
    positive: Hashable = None,
    single_positive: bool = False,
    share: float | None = None,
    seed: int = 0,
    keep_predictions: bool = True,
    progress: Progress | None = None,
) -> Comparison:
    """Run copies of some models, and two baselines, over the same rows and labels.

    A table is checked first, and `findings` lists what was put right. One that seems sorted by its
    labels, or has a column that gives them away, is refused.

    The arguments are those of `prequential`, and these.

    Parameters
    ----------
    models
        River models by name, trained or not. The default is a tracking and a converging one.
        With `positive` or `single_positive`, it is our learner for that, and assume-negative.
    task
        "classification" or "regression". By default the models decide, or else the target: text,
        true and false, and up to 50 whole numbers that keep coming back are classes.
    metric
        For classes, "accuracy", "balanced_accuracy" or "log_loss": what the verdict is about. By
        default it is the third with an old model's probabilities or a deadline, and else the
        second if a class is rare, or with `positive`.
    effort
        That of the default models: "fast", "balanced" or "best".
    baseline
        The column of an old model's probabilities or numbers, or a dict from classes to columns.
        "corrected", an `adapt.OnlineCorrection`, and "old" then lead the default models.
    level
        Puts `conformal.Intervals` of this level around each model.
    alarms
        Whether to watch the inputs with a `monitor.ShiftDetector`.
    discount
        Makes the default models a tracking and a converging `TD` of this discount. With `episode`
        or `done`, it is 1 by default.
    trust
        Columns to take as they are, though they look like a leak or an id, or hold a sentinel.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import evaluate
    >>> duel = evaluate.compare(datasets.TrumpApproval(), delay=14, warmup=30)
    >>> duel.task, list(duel.results)
    ('regression', ['tracking', 'converging', 'no-change'])
    >>> duel.verdict
    'tracking beats the baselines: ... Tracking matters: tracking beats converging by ...'

    """
    if task is not None and task not in TASKS:
        raise ValueError(f'task must be "classification" or "regression", not {show(task)}.')
    if not isinstance(models, Mapping | None) or NO_CHANGE in (models or ()):
        raise TypeError(
            f"models must be a dict from names, other than {NO_CHANGE!r}, to models. The column "
            "to predict goes in target=, and labels that come apart in a pair (X, y)."
        )
    settings = Settings.checked(label_rate, warmup, seed, keep_predictions, share)
    settings = settings._replace(explains=True)
    check_deadline(deadline, default_label)
    others = models, positive, discount, episode, done, single_positive or None
    if (effort, baseline) != (None, None) and any(each is not None for each in others):
        raise ValueError(
            "effort= and baseline= are for the tracking and converging models. With others, leave "
            "them out: a model has its own effort, and adapt.OnlineCorrection its own baseline."
        )
    effort = "balanced" if effort is None else effort
    lineup = Lineup(settings.seed, effort, deadline, default_label, level=level)
    roles = Roles(target, as_names(ignore), as_names(categorical), time, key, delay, episode, done)
    are_ours = all(map(is_ours, (models or {}).values()))
    if models is None and (discount, episode, done) != (None, None, None):
        models = value_models(1.0 if discount is None else discount)
    discounts = set(map(discount_of, (models or {}).values()))
    if discount is not None and discounts != {discount}:
        raise ValueError(
            "discount= is that of the default models. Leave it out: yours have their own."
        )
    feed = open_feed(data, roles, order, settings.seed)
    trusted = [*as_names(trust), *baseline_names(baseline)]
    feed = screen(feed, trusted, may_drop=are_ours, has_rewards=any(discounts))
    if models is None and (positive is not None or single_positive):
        models = positive_only_models(seed) if positive is not None else single_positive_models()
    if models is None:
        task = task or infer_task(feed.labels())
        if baseline is not None:
            lineup = lineup._replace(baseline=find_baseline(feed, baseline, task, default_label))
        models = lineup.models(task)
    elif (deadline, level) != (None, None):  # a layer shares its model's workspace, so copy first
        models = {
            n: lineup.banded(lineup.with_deadline(copy.deepcopy(m))) for n, m in models.items()
        }
    kind = task_of(models.values(), positive, single_positive, settings.seed)
    if task is not None and not kind.name.endswith(task):
        raise ValueError(f"These models are not for {task}. Leave task= out, or give others.")
    return compare_on(feed, models, kind, settings, metric, check_flag("alarms", alarms), progress)


def compare_on(
    feed: Feed,
    models: Mapping[str, Any],
    task: Task,
    settings: Settings,
    metric: str | None,
    watches: bool,
    progress: Progress | None,
) -> Comparison:
    """Compare on a feed that has been screened."""
    if metric is not None and metric != task.headline:
        if task.name != "classification":
            raise ValueError(f"metric= is for classes. Leave it out for {task.name}.")
        check_choice("metric", metric, [task.headline, BALANCED, LOG_LOSS])
    names, plain = list(map(str, models)), task.baselines()
    deadline = next(filter(None, map(deadline_in, models.values())), None)
    findings = list(feed.findings)
    if type(task) is Classification and not deadline:
        findings += unreported_classes(feed)
    if isinstance(task, Classification):
        # Those who wait for reports, or hold an old model's scores, act on probabilities.
        if metric is None and (deadline or gives_probabilities(models.get(OLD), feed)):
            metric = LOG_LOSS
        if metric == LOG_LOSS:
            task.follows_log_loss = True
            plain = {NO_CHANGE: plain[NO_CHANGE], BASE_RATE: BaseRate()}
    # A model of the user's may well be called "majority".
    baselines = {f"{n} (baseline)" if n in names else n: b for n, b in plain.items()}
    alarms: list[Alarm] = []
    watch = functools.partial(watch_for_shifts, alarms=alarms, categorical=feed.declared)
    copies = [copy.deepcopy(model) for model in models.values()]
    results = run(
        feed, copies, [*baselines.values()], task, settings, progress, watch if watches else iter
    )
    positive = next(iter(task.named_classes()), None)
    return Comparison(
        dict(zip([*names, NO_CHANGE], results, strict=False)),
        dict(zip(baselines, results[len(names) :], strict=True)),
        [*findings, *tiny_classes(results[0].class_counts, feed.roles.target)],
        metric or (results[0]._lead() if positive is None else BALANCED),
        alarms if watches else None,
        tuple(_conditions(feed, settings, positive, deadline)),
    )


def tiny_classes(
    counts: Mapping[Any, int], target: Hashable, is_balanced: bool = True
) -> Iterator[Finding]:
    tiny = [label for label, rows in counts.items() if rows < FEWEST_ROWS]
    if tiny and (judged := len(counts) - len(tiny)):
        is_left_out = is_balanced and judged > 1
        outcome = (
            "Balanced accuracy leaves them out" if is_left_out else "The scores say little of them"
        )
        message = f"These classes have under {FEWEST_ROWS} rows: {listing(tiny, 10)}. {outcome}."
        yield Finding("tiny_class", [] if target is LABEL else [target], message).announced()


def _conditions(feed: Feed, settings: Settings, positive: Hashable, deadline: Any) -> Iterator[str]:
    label_rate = settings.label_rate
    if feed.roles.key is not None:
        yield f"a model for each {show(feed.roles.key)}"
    if feed.roles.delay:
        yield f"delay {feed.roles.delay}"
    if deadline:
        yield f"{show(deadline.default)} after a deadline of {deadline.after}"
    if settings.share:
        yield f"precision and recall among the riskiest {100 * settings.share:g}%"
    if feed.order == "shuffle":
        yield "shuffled"
    if settings.warmup:
        yield f"the first {settings.warmup:,} rows not scored"
    if positive is not None or label_rate < 1:
        labels = "labels" if positive is None else f"labels {show(positive)}, and no others,"
        yield f"{100 * label_rate:g}% of the {labels} shown"


def infer_task(preview: Iterable[np.ndarray]) -> str:
    labels: set[Hashable] = set()
    count = 0
    for y in preview:
        if dates.holds_dates(y):
            break  # it is refused as it is read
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
