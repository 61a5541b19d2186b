"""`streamshift compare`."""

from __future__ import annotations

import enum
import unicodedata
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, say, show, show_json
from streamshift.cli.files import check_outputs, describe, write_csv

if TYPE_CHECKING:
    from streamshift.evaluate import Comparison, Result


class TaskName(enum.StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def compare(
    file: Annotated[Path, Argument(help="CSV, TSV, Parquet, JSON Lines or ARFF, in time order.")],
    target: options.Target,
    task: Annotated[
        TaskName | None, Option(case_sensitive=False, help="By default the target decides.")
    ] = None,
    delay: Annotated[
        str | None,
        Option(
            "--delay",
            metavar="DELAY",
            help="How late labels come: rows, a duration such as 90min, or a column of times.",
        ),
    ] = None,
    label_rate: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="The share of labels that models see.")
    ] = 1.0,
    budget: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add models that ask for this share of the labels."),
    ] = None,
    self_training: Annotated[
        bool, Option("--self-training", help="Add a model that learns on when labels stop.")
    ] = False,
    balanced: Annotated[
        bool, Option("--balanced", help="Add a model that gives a rare class its due.")
    ] = False,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="Learn from this label alone, with all other rows unlabeled."),
    ] = None,
    key: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep a model for each of its values.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Each row's time. By default, a lone date.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    na: options.Missing = None,
    decimal: options.Decimal = ".",
    skip: options.Skip = 0,
    encoding: options.Encoding = "utf-8",
    predictions: options.Predictions = None,
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the tracking, balanced or positive-only model."),
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Score a tracking model, a converging one and no-change on a file."""
    from streamshift.evaluate.default_models import default_models, positive_only_models

    if budget is not None and not 0 < budget <= 1:
        raise ValueError(
            f"--budget is a share above 0 and at most 1, such as 0.05, not {budget:g}."
        )
    if positive is not None and (
        budget or self_training or balanced or task == TaskName.REGRESSION
    ):
        raise ValueError(
            "--positive has classifiers of its own. Leave out --budget, --self-training, "
            "--balanced and --task."
        )
    check_outputs({"--predictions": predictions, "--save": save, "--report": report}, [file])
    if save and key:
        raise ValueError("--save writes one model, but --key makes many. Leave one of them out.")
    source = streamshift.stream.read(
        file,
        target,
        ignore=options.column_names(ignore),
        categorical=options.column_names(categorical) + ([key] if key else []),
        na=na or (),
        decimal=decimal,
        skip=skip,
        encoding=encoding,
    )
    describe(source)
    roles = {"time": time, "key": key, "delay": _number_or_text(delay)}
    if positive is None:
        task = _say_what_is_inferred(source, task, roles)
        models, label = default_models(task.value, seed, budget, self_training, balanced), None
    else:
        _say_what_is_inferred(source, TaskName.CLASSIFICATION, roles)
        models, label = positive_only_models(seed), _find_label(source, positive)
    with progress_bar("Learning") as progress:
        duel = streamshift.evaluate.compare(
            source,
            models,
            metric="balanced_accuracy" if balanced else None,
            alarms=report is not None or json,
            label_rate=label_rate,
            positive=label,
            seed=seed,
            keep_predictions=predictions is not None,
            progress=progress,
            **roles,
        )
    main = duel[next(name for name in ("positive-only", "balanced", "tracking") if name in models)]
    _say_what_was_left_out(main)
    if budget:
        say(
            f"Each model with labels spent may ask for {100 * budget:g}% of them: querying chooses "
            "which, and random does not. The other models have no budget."
        )
    if positive is None:
        _say_what_is_rare(duel, suggests=not balanced)
    else:
        _say_what_was_reported(main)
    if predictions:
        _write_predictions(predictions, duel)
    if save:
        streamshift.save(main.model, save)
    if report:
        streamshift.report.write(duel, report, title=f"Predicting {source.target} in {file.name}")
    if json:
        show_json({"target": source.target, **_summarize(duel)})
    else:
        show(duel)


def _number_or_text(delay: str | None) -> Any:
    try:
        number = float(delay or "")
    except ValueError:
        return delay
    return int(number) if number.is_integer() else number


def _say_what_is_inferred(source: Any, task: TaskName | None, roles: dict[str, Any]) -> TaskName:
    from streamshift.evaluate.comparison import infer_task
    from streamshift.stream.feeds import open_feed
    from streamshift.stream.messages import listing
    from streamshift.stream.roles import Roles

    dates = [name for name, kind in source.columns.items() if kind == "date"]
    if source.target in dates:
        raise ValueError(
            f"The target {source.target!r} holds dates. Give a column of classes or numbers, "
            "such as the hours until then."
        )
    feed = open_feed(source, Roles(**roles))
    if not any(y is not None and y == y for labels in feed.targets() for y in labels):
        raise ValueError(f"The target {source.target!r} has no values. Choose another --target.")
    if roles["time"] is None and feed.roles.time is not None:
        say(f"The time is {feed.roles.time!r}, the only date. Its weekday and hour are features.")
    if others := [name for name in dates if name not in feed.roles.not_features()]:
        say(
            f"The weekday and hour of {listing(others, 8)} are features. If a date is known only "
            "with the label, name it in --delay or --ignore."
        )
    if task is None:
        task = TaskName(infer_task(feed))
        say(f"The task is {task}, going by the values of {source.target!r}. --task changes that.")
    return task


def _find_label(source: Any, typed: str) -> Any:
    """Give the class that was typed, in any letter case or spelling of a number."""
    from streamshift._engine import Classes, factorize
    from streamshift.stream.messages import listing

    classes, found = Classes(), set()
    for chunk in source.chunks(source.target):
        found.update(labels := factorize(chunk[source.target])[0])
        classes.admit(classes.newcomers(labels))  # refuses an id
    text = unicodedata.normalize("NFC", typed.strip())
    alike = [label for label in found if str(label).casefold() == text.casefold()]
    for label in text, _number_or_text(text), *(alike if len(alike) == 1 else ()):
        if label in found:
            return label
    held = listing(sorted(map(str, found)), 10)
    absent = f"No row has the label {typed!r}. The target {source.target!r} holds {held}."
    if len(found) > 1:
        raise ValueError(f"{absent} Give one of these to --positive.")
    say(absent)
    return text


def _say_what_is_rare(duel: Comparison, suggests: bool) -> None:
    result = duel["no-change"]
    if suggests and (rare := result._rare_classes()):
        say(
            f"The class {rare[0]!r} has {result.class_counts[rare[0]] / result.scored:.2%} of the "
            "labels, so balanced accuracy leads. --balanced adds a model that aims at it."
        )
    if duel.metric == "balanced_accuracy" and result.positive is not None:
        say(f"F1 and average precision are about the class {result.positive!r}.")


def _say_what_was_reported(result: Result) -> None:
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


def _say_what_was_left_out(result: Result) -> None:
    dropped: Counter[str] = Counter()
    for model in [result.model, *result.models.values()]:
        dropped.update(model.dropped)
    limits = result.model._space
    if result.unlabeled:
        say(f"Rows with no label are not scored: {result.unlabeled:,} of {result.rows:,}.")
    if dropped["features"]:
        say(
            f"{dropped['features']:,} values found no room among {limits.features.limit:,} "
            "features and categories. If a column is an id, leave it out with --ignore."
        )
    if dropped["pending"]:
        say(
            f"{dropped['pending']:,} labels came when over {limits.pending.limit:,} were due, "
            "and were learnt as new rows."
        )


def _write_predictions(path: Path, duel: Comparison) -> None:
    first = duel["no-change"]
    columns: dict[str, Any] = {"row": range(1, first.rows + 1), "label": first.labels}
    columns |= {name: result.predictions for name, result in duel.results.items()}
    write_csv(path, columns)


def _summarize(duel: Comparison) -> dict[str, Any]:
    first, difference = duel["no-change"], duel.difference
    return {
        "task": duel.task,
        "rows": first.rows,
        "scored": first.scored,
        "metric": duel.metric,
        "positive": first.positive,
        "models": {
            name: {"metrics": result.metrics, "seconds": result.seconds}
            | ({"labels_spent": result.labels_spent} if result.spending else {})
            for name, result in duel.results.items()
        },
        "difference": {**difference._asdict(), "is_clear": difference.is_clear},
        "verdict": duel.verdict,
        "alarms": [{"row": row + 1, "features": features} for row, features in duel.alarms or ()],
    }
