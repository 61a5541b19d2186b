"""What a page says of each kind of result."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamshift._engine import show
from streamshift._plotting import Panel, plain
from streamshift.evaluate import Comparison
from streamshift.evaluate.baselines import NO_CHANGE
from streamshift.evaluate.metrics import BALANCED, LOG_LOSS, METRIC_NAMES
from streamshift.monitor import Alarm
from streamshift.worlds import Experiment, Sweep, go
from streamshift.worlds import plots as sweep_plots
from streamshift.worlds.go import plots as go_plots

_LISTED_ALARMS, _LISTED_FEATURES = 12, 5


class TextTable(NamedTuple):
    """Rows of text. The first is the header, and each starts with its name."""

    title: str
    rows: list[list[str]]
    caption: str


class Section(NamedTuple):
    """One result. All of its text is escaped."""

    title: str
    settings: str
    verdict: str
    introduction: str
    parts: list[TextTable | Panel]
    findings: Sequence[str] = ()


@functools.singledispatch
def describe(result: Any) -> Section:
    raise TypeError(
        "A report shows what evaluate.compare, worlds.experiment, worlds.sweep or "
        f"worlds.go.match gave, not a {type(result).__name__}."
    )


@describe.register
def _comparison(duel: Comparison) -> Section:
    first = next(iter(duel.results.values()))
    parts: list[TextTable | Panel] = [TextTable("Scores", duel._table(), _explain_scores(duel))]
    parts += duel._panels()
    if duel.alarms:
        parts.append(_alarm_table(duel.alarms))
    rows = f"{first.scored:,} scored rows of {first.rows:,}"
    introduction = "Each model predicted every row in order, before it could learn its label."
    if any(result.spending for result in duel.results.values()):
        introduction += (
            " A model with labels spent learnt only those that it asked for. The others had no "
            "budget, and show what more labels would buy."
        )
    if any(result.overdue is not None for result in duel.results.values()):
        introduction += (
            " Under a deadline, each row is learnt when that has passed, with the default label "
            "unless it was reported. A later report is overdue, and is not learnt."
        )
    return Section(
        f"A comparison of {' and '.join(list(duel.results)[:2])}",
        ", ".join([duel.task, rows, *duel._conditions]),
        duel.verdict,
        introduction,
        parts,
        [finding.message for finding in duel.findings],
    )


def _explain_scores(duel: Comparison) -> str:
    no_change = "No-change repeats the last label that had arrived."
    other = (
        "The running mean is that" if duel.task == "regression" else "Majority is the most common"
    )
    no_change = f"{other} of the labels so far. {no_change}"
    if duel.metric == "mse":
        return (
            "Each value is scored against the discounted return that followed. No-change repeats "
            "the last return that was known, and the running mean is that of all so far."
        )
    if duel.metric == LOG_LOSS:
        return (
            "Log loss judges the probabilities, and lower is better. It leaves out the rows that "
            "had no answer yet. The base rate is each class's share of the labels so far."
        )
    if duel.metric == BALANCED:
        positive = duel[NO_CHANGE].positive
        subject = "" if positive is None else f" F1 and precision are about {show(positive)}."
        return (
            f"In balanced accuracy each class counts the same, however rare.{subject} {no_change}"
        )
    unit = (
        METRIC_NAMES[duel.metric]
        if duel.task == "regression"
        else f"points of {METRIC_NAMES[duel.metric]}"
    )
    return (
        f"{no_change} Where labels come in long runs it is hard to beat. The gain over it is in "
        f"{unit}, and is positive for a model that beats it."
    )


def _alarm_table(alarms: list[Alarm]) -> TextTable:
    rows = [
        [_some(alarm.features), f"{alarm.row + 1:,}", plain(str(next(iter(alarm.changes), "")), 90)]
        for alarm in alarms[:_LISTED_ALARMS]
    ]
    caption = (
        "An alarm comes some time after the inputs have changed, and uses no labels. Seasons and "
        "trends raise one too. A change in the rule alone raises none."
    )
    if alarms[_LISTED_ALARMS:]:
        caption += f" These are the first {_LISTED_ALARMS} of {len(alarms):,}."
    return TextTable(
        "Shift alarms", [["what moved", "at row", "the clearest change"], *rows], caption
    )


def _some(features: list[Any]) -> str:
    names = ", ".join(plain(str(name)) for name in features[:_LISTED_FEATURES])
    more = len(features) - _LISTED_FEATURES
    return f"{names} and {more:,} more" if more > 0 else names


@describe.register
def _experiment(study: Experiment) -> Section:
    return Section(
        f"An experiment with {' and '.join(study.scores)}"
        if len(study.scores) < 3
        else "An experiment",
        study._settings(),
        study.verdict,
        "Every agent met the same runs, so the verdict rests on their differences run by run.",
        [
            *sweep_plots.experiment_panels(study),
            TextTable("Scores", study._table(), "Means over the runs."),
        ],
    )


@describe.register
def _sweep(sweep: Sweep) -> Section:
    if sweep.colors is None:
        table = TextTable("Scores", sweep._table(), "The loss is over the second half of each run.")
        introduction = "One learner meets the same runs with each of several steps."
        return Section(
            "A sweep",
            sweep._settings(),
            sweep.verdict,
            introduction,
            [*sweep_plots.panels(sweep), table],
        )
    caption = (
        "The loss is over the second half of each run. Always answering one half scores 0.693. "
        "The converging learner's step is 4 / t at look t."
    )
    return Section(
        "Black and White",
        sweep._settings(),
        sweep.verdict,
        "A walker wanders on a ring that is half black and half white, and now and then looks at "
        "the ground. A learner with one weight predicts the color that it will see. The world "
        "never changes, but one look is much like the last. After Sutton, Koop and Silver (2007).",
        [*sweep_plots.panels(sweep), TextTable("Scores", sweep._table(), caption)],
    )


@describe.register
def _match(match: go.Match) -> Section:
    rates = match._rates()
    rows = [[name, *(f"{rate:.1%}" for rate in each.values())] for name, each in rates.items()]
    caption = (
        "This is a reconstruction of Sutton, Koop and Silver (2007), and some of its settings are "
        "chosen. The margin depends on them: with lag 2 it is much smaller than with lag 1."
    )
    return Section(
        f"Tracking against converging at {match.size}x{match.size} Go",
        match._settings(),
        match.verdict,
        "Both agents learn the same small model by playing against themselves. The converging "
        "agent trains from the empty board and then stops. The tracker starts each game knowing "
        "nothing, and trains on the position in front of it before each move.",
        [
            *go_plots.panels(match),
            TextTable(
                "Scores", [["tracker wins", "as Black", "as White", "total"], *rows], caption
            ),
        ],
    )
