"""What `streamshift compare` says on the side, and writes as CSV and JSON."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamshift.cli.console import say
from streamshift.cli.files import write_csv

if TYPE_CHECKING:
    from streamshift.evaluate import Comparison, Result
    from streamshift.stream.feeds import Feed

_NEGLIGIBLE = 0.01  # of the scored rows


def say_what_the_dates_are(feed: Feed, is_named: bool) -> None:
    from streamshift.stream.messages import listing

    if not is_named and feed.roles.time is not None:
        say(f"The time is {feed.roles.time!r}, by default. Its weekday and hour are features.")
    if others := [name for name in feed.features() if name in feed.data.dates]:
        say(
            f"The weekday and hour of {listing(others, 8)} are features. If a date is known only "
            "with the label, name it in --delay or --ignore."
        )


def say_what_the_baseline_is(old: Any) -> None:
    if isinstance(old, dict) and len(old) == 2 and None in old.values():
        label, name = next(iter(old.items()))
        say(f"The baseline {name!r} is taken for the probability of {label!r}.")


def say_what_empty_rewards_do(feed: Feed) -> None:
    from streamshift.stream.messages import counted

    if empty := sum(int((y != y).sum()) for y in feed.column(feed.roles.target)):
        say(
            f"{feed.roles.target!r} is empty in {counted(empty, 'row')}. Such a reward is unknown, "
            "and cuts its episode short. Write 0 where there was no reward."
        )


def say_what_had_no_answer(result: Result) -> None:
    if result.unanswered > max(1, _NEGLIGIBLE * result.scored):
        say(
            f"{result.unanswered:,} of the {result.scored:,} scored rows came before their model "
            "had had a label, and count as wrong. --warmup leaves out the first rows."
        )


def say_what_the_deadline_did(result: Result, has_report_times: bool) -> None:
    from streamshift.stream.messages import counted

    if not has_report_times:
        say("Each report is taken to come at once. --delay names a column of their times.")
    if result.unanswered:
        say(
            f"Until the first deadline had passed, there was no answer for {result.unanswered:,} "
            "rows. They count only against accuracy, and --warmup leaves them out."
        )
    if result.overdue:
        say(f"{counted(result.overdue, 'report')} came after the deadline, too late to be learnt.")


def say_what_is_rare(duel: Comparison, suggests: bool) -> None:
    result = duel["no-change"]
    if suggests and duel.metric == "balanced_accuracy" and (rare := result._rare_classes()):
        say(
            f"The class {rare[0]!r} has {result.class_counts[rare[0]] / result.scored:.2%} of the "
            "labels, so balanced accuracy leads. --balanced adds a model that aims at it."
        )
    if duel.metric == "balanced_accuracy" and result.positive is not None:
        say(f"F1 and average precision are about the class {result.positive!r}.")
    if duel.metric == "log_loss" and result.positive is not None:
        say(f"Precision is about the class {result.positive!r}.")


def say_what_was_reported(result: Result) -> None:
    if not result.models and result.model.reporting_rate is not None:
        say(
            f"An estimated {result.model.estimated_prior:.1%} of the recent rows are positive, "
            f"and {result.model.reporting_rate:.1%} of those were reported."
        )
    if False not in result.class_counts:
        say("No row is known to be negative, so the scores only show how many reports were found.")
    elif result.scored:
        share = result.class_counts.get(True, 0) / result.scored
        say(f"By the file's own labels, {share:.1%} of its rows are positive.")


def say_what_was_left_out(result: Result) -> None:
    dropped: Counter[str] = Counter()
    for model in result.models.values() or [result.model]:
        dropped.update(model.dropped)
    limits = result._model._space
    if result.unlabeled:
        lack = "whose return is not known" if "mse" in result.metrics else "with no label"
        say(f"Rows {lack} are not scored: {result.unlabeled:,} of {result.rows:,}.")
    if dropped["features"]:
        say(
            f"{dropped['features']:,} values found no room among {limits.features.limit:,} "
            "features and categories. If a column is an id, leave it out with --ignore."
        )


def write_predictions(path: Path, duel: Comparison, with_probabilities: bool) -> None:
    first = duel["no-change"]
    columns: dict[str, Any] = {"row": range(1, first.rows + 1), "label": first.labels}
    columns |= {name: result.predictions for name, result in duel.results.items()}
    for name, result in duel.results.items():
        if result.intervals is not None:
            columns[f"{name}_lower"], columns[f"{name}_upper"] = result.intervals.T
    for name, result in duel.results.items() if with_probabilities else ():
        for label, column in (result.probabilities or {}).items():
            columns[f"{name}_probability_{label}"] = column
    write_csv(path, columns, zip(*columns.values(), strict=True))


def summarize(duel: Comparison) -> dict[str, Any]:
    first, difference = duel["no-change"], duel.difference
    return {
        "task": duel.task,
        "rows": first.rows,
        "scored": first.scored,
        "metric": duel.metric,
        "positive": first.positive,
        "models": {
            name: {
                "metrics": result.metrics,
                "unanswered": result.unanswered,
                "seconds": result.seconds,
            }
            | ({"labels_spent": result.labels_spent} if result.spending else {})
            | ({} if result.overdue is None else {"overdue": result.overdue})
            for name, result in duel.results.items()
        },
        "baselines": {name: {"metrics": each.metrics} for name, each in duel.baselines.items()},
        "beats_baselines": duel.beats_baselines,
        "findings": [finding._asdict() for finding in duel.findings],
        "difference": {**difference._asdict(), "is_clear": difference.is_clear},
        "verdict": duel.verdict,
        "alarms": [
            {
                "row": alarm.row + 1,
                "features": alarm.features,
                "changes": [change._asdict() for change in alarm.changes],
            }
            for alarm in duel.alarms or ()
        ],
    }
