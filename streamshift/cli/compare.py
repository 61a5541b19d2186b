"""`streamshift compare`."""

from __future__ import annotations

import contextlib
import enum
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import streamshift
from streamshift.cli import compare_output as output
from streamshift.cli import new_site, options
from streamshift.cli.console import progress_bar, say, show, show_json
from streamshift.cli.files import check_outputs, describe
from streamshift.cli.options import EffortName, TaskName

if TYPE_CHECKING:
    from streamshift.stream.feeds import Feed

_SAVED_FIRST = new_site.MAIN, "positive-only", "corrected", "balanced", "tracking"


class OrderName(enum.StrEnum):
    TIME = "time"
    FILE = "file"
    SHUFFLE = "shuffle"


def compare(
    file: Annotated[
        Path, Argument(help="CSV or the like, a workbook, Parquet, JSON, ARFF or LIBSVM.")
    ],
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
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
    deadline: Annotated[
        str | None,
        Option(metavar="LENGTH", help="How long a row waits for a report: rows, or such as 30d."),
    ] = None,
    default_label: Annotated[
        str | None, Option(metavar="LABEL", help="The label of a row that nobody reports in time.")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="An old model's answers, to score beside their correction. For several classes, "
            "repeat it as LABEL=COLUMN.",
        ),
    ] = None,
    effort: Annotated[
        EffortName | None,
        Option(case_sensitive=False, help="Trades time for accuracy. By default, balanced."),
    ] = None,
    level: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add intervals, or sets of labels, that cover this share."),
    ] = None,
    share: Annotated[
        float | None,
        Option(
            "--share", metavar="SHARE", help="Add precision and recall among the riskiest rows."
        ),
    ] = None,
    order: Annotated[
        OrderName | None,
        Option(
            case_sensitive=False, help="By default, that of time if rows are clearly out of it."
        ),
    ] = None,
    warmup: Annotated[int, Option(min=0, metavar="N", help="Leave the first rows unscored.")] = 0,
    label_rate: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="The share of labels that models see.")
    ] = 1.0,
    budget: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add models that ask for this share of the labels."),
    ] = None,
    source_file: new_site.SourceFile = None,
    learner: options.Learner = None,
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
    reward: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Predict the sum of this column's values to come."),
    ] = None,
    episode: Annotated[
        str | None, Option(metavar="COLUMN", help="With --reward: each row's customer or game.")
    ] = None,
    done: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Marks an episode's end. By default, its last row does."),
    ] = None,
    discount: Annotated[
        float | None,
        Option(min=0, max=1, metavar="G", help="A reward's worth a row later. By default, 1."),
    ] = None,
    key: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep a model for each of its values.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Each row's time. By default, a lone date.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    trust: options.Trust = None,
    na: options.Missing = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    skip: options.Skip = 0,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = "utf-8",
    predictions: options.Predictions = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability to --predictions.")
    ] = False,
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the tracking model, or the one that a flag adds."),
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Score a tracking model, a converging one and two baselines on a file."""
    from streamshift.evaluate.comparison import compare_on, infer_task
    from streamshift.evaluate.deadlines import check_deadline
    from streamshift.evaluate.default_models import Lineup, positive_only_models, value_models
    from streamshift.evaluate.loop import Settings, task_of
    from streamshift.evaluate.old_model import baseline_names, find_baseline
    from streamshift.stream.checks import open_feed, screen
    from streamshift.stream.formats.table import ReadOptions
    from streamshift.stream.roles import Roles

    for flag, value in ("--budget", budget), ("--share", share):
        if value is not None and not 0 < value <= 1:
            raise ValueError(
                f"{flag} is a share above 0 and at most 1, such as 0.05, not {value:g}."
            )
    if level is not None and not 0 < level <= 0.999:
        raise ValueError(
            f"--level is a share above 0 and at most 0.999, such as 0.9, not {level:g}."
        )
    check_deadline(deadline, default_label)
    if (positive, reward) != (None, None) and any([deadline, baseline, effort, level]):
        raise ValueError(
            "--positive and --reward have models of their own. Leave out --deadline, --baseline, "
            "--effort and --level."
        )
    if positive is not None and (
        budget or self_training or balanced or task == TaskName.REGRESSION
    ):
        raise ValueError(
            "--positive has classifiers of its own. Leave out --budget, --self-training, "
            "--balanced and --task."
        )
    if reward is None and (episode, done, discount) != (None, None, None):
        raise ValueError("--episode, --done and --discount go with --reward. Name that column.")
    if reward is not None and any(
        [target, task, budget, self_training, balanced, positive, probabilities]
    ):
        raise ValueError(
            "--reward has models of its own. Leave out --target, --task, --budget, "
            "--self-training, --balanced, --positive and --probabilities."
        )
    if learner and not source_file:
        raise ValueError("--learner goes with --source. Name the old site's file there.")
    outputs = {"--predictions": predictions, "--save": save, "--report": report}
    check_outputs(outputs, filter(None, [file, source_file]))
    if probabilities and not predictions:
        raise ValueError("--probabilities adds columns to a file. Name that in --predictions.")
    if save and key:
        raise ValueError("--save writes one model, but --key makes many. Leave one of them out.")
    site = source_file and new_site.NewSite.read(
        (source_file, file),
        target,
        {"--self-training": self_training, "--balanced": balanced, "--positive": positive}
        | {"--reward": reward, "--key": key, "--deadline": deadline, "--baseline": baseline}
        | {"--effort": effort, "--level": level, "--save": save},
        options=ReadOptions(tuple(na or ()), decimal, dates, skip, no_header, sheet, encoding),
        ignore=options.column_names(ignore),
        categorical=options.column_names(categorical),
        trust=options.column_names(trust),
    )
    codes = site.codes() if site else [name for name in (key, episode) if name]
    source = streamshift.stream.read(
        file,
        reward or target,
        ignore=options.column_names(ignore),
        categorical=options.column_names(categorical) + codes,
        na=na or (),
        decimal=decimal,
        dates=dates,
        skip=skip,
        no_header=no_header,
        sheet=sheet,
        encoding=encoding,
    )
    describe(source)
    roles = Roles(time=time, key=key, delay=_number_or_text(delay), episode=episode, done=done)
    feed = open_feed(source, roles, order and order.value, seed)
    output.say_what_the_dates_are(feed, is_named=time is not None)
    old = _old_columns(baseline, feed)
    trusted = [*options.column_names(trust), *baseline_names(old)]
    feed = screen(feed, trusted, has_rewards=reward is not None)
    if site:
        models, label = site.models(feed, str(learner or "converging"), task, budget, seed), None
    elif reward is not None:
        models, label = value_models(1.0 if discount is None else discount), None
        if episode and not done:
            say("Each episode is taken to end at its last row. --done names a column of ends.")
        output.say_what_empty_rewards_do(feed)
    elif positive is not None:
        models, label = positive_only_models(seed), _find_label(feed, positive)
    else:
        if task is None:
            task = TaskName(infer_task(feed.labels()))
            say(
                f"The task is {task}, going by the values of {source.target!r}.",
                "--task changes that.",
            )
        silence = None if default_label is None else _find_default(feed, default_label, task)
        if old is not None:
            old = find_baseline(feed, old, task.value, silence)
            output.say_what_the_baseline_is(old)
        layers = _number_or_text(deadline), silence, old, level, budget, self_training, balanced
        lineup = Lineup(seed, (effort or EffortName.BALANCED).value, *layers)
        models, label = lineup.models(task.value), None
    if probabilities and task == TaskName.REGRESSION:
        raise ValueError(
            "--probabilities needs classes. Leave it out, or pass --task classification."
        )
    settings = Settings.checked(label_rate, warmup, seed, predictions is not None, share)
    with progress_bar("Learning") as progress:
        duel = compare_on(
            feed,
            models,
            task_of(models.values(), label, False, seed),
            settings._replace(explains=report is not None),
            "balanced_accuracy" if balanced else None,
            report is not None or json,
            progress,
        )
    main = duel[main_name := next(filter(models.__contains__, _SAVED_FIRST))]
    output.say_what_was_left_out(main)
    if deadline:
        output.say_what_the_deadline_did(duel["tracking"], has_report_times=delay is not None)
    else:
        output.say_what_had_no_answer(main)
    if budget and not site:
        say(
            f"Each model with labels spent may ask for {100 * budget:g}% of them: querying chooses "
            "which, and random does not. The other models have no budget."
        )
    if positive is None:
        output.say_what_is_rare(duel, suggests=not balanced and not site)
    else:
        output.say_what_was_reported(main)
    if predictions:
        output.write_predictions(predictions, duel, probabilities)
    if save and reward is not None:  # unlike a table, a feed may never end an episode
        main.model.mutate({"max_length": streamshift.tracking.TD().max_length})
    if save:
        streamshift.save(main.model, save)
        say(f"The model {main_name!r} is in {save}.")
    if report:
        streamshift.report.write(duel, report, title=f"Predicting {source.target} in {file.name}")
    if json:
        show_json({"target": source.target, **output.summarize(duel)})
    else:
        show(duel)


def _number_or_text(delay: str | None) -> Any:
    with contextlib.suppress(ValueError):
        return int(delay or "")  # a float would round a long one
    try:
        number = float(delay or "")
    except ValueError:
        return delay
    return int(number) if number.is_integer() else number


def _old_columns(typed: list[str] | None, feed: Feed) -> Any:
    """Give one column, or a dict from labels to columns."""
    if not typed or (len(typed) == 1 and ("=" not in typed[0] or typed[0] in feed.data.names)):
        return typed[0] if typed else None
    if not all("=" in each for each in typed):
        raise ValueError("Several columns of --baseline each need their class: LABEL=COLUMN.")
    return dict(each.split("=", 1) for each in typed)


def _match_label(feed: Feed, typed: str) -> tuple[Any, set[Any]]:
    """Give the class that was typed, in any case or spelling of a number, and all classes."""
    from streamshift._engine import Classes, factorize

    classes, found = Classes(), set()
    for y in feed.labels():
        found.update(labels := factorize(y)[0])
        classes.admit(classes.newcomers(labels))  # refuses an id
    text = unicodedata.normalize("NFC", typed.strip())
    alike = [label for label in found if str(label).casefold() == text.casefold()]
    for label in text, _number_or_text(text), *(alike if len(alike) == 1 else ()):
        if label in found:
            return next(each for each in found if each == label), found
    return text, found


def _find_default(feed: Feed, typed: str, task: TaskName) -> Any:
    """The target may well lack it, if only the reported rows have a label."""
    text, found = (typed, set()) if task == TaskName.REGRESSION else _match_label(feed, typed)
    if text in found or any(isinstance(label, str) for label in found):
        return text
    label = {"true": True, "false": False}.get(text.lower(), _number_or_text(text))
    if isinstance(label, str) and task == TaskName.REGRESSION:
        raise ValueError(f"The target is a number, so --default-label must be one, not {typed!r}.")
    return label


def _find_label(feed: Feed, typed: str) -> Any:
    from streamshift.stream.messages import listing

    text, found = _match_label(feed, typed)
    if text in found:
        return text
    held = listing(sorted(map(str, found)), 10)
    absent = f"No row has the label {typed!r}. The target {feed.roles.target!r} holds {held}."
    if len(found) > 1:
        raise ValueError(f"{absent} Give one of these to --positive.")
    say(absent)
    return text
