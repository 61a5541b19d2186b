"""`streamshift adapt`."""

from __future__ import annotations

import enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, say, show, show_json
from streamshift.cli.files import check_outputs, write_csv
from streamshift.cli.options import TaskName

if TYPE_CHECKING:
    from streamshift._studies.adaptation import Adaptation


class MethodName(enum.StrEnum):
    NONE = "none"
    AUTO = "auto"
    SCALING = "scaling"
    WEIGHTING = "weighting"
    SUBSPACE = "subspace"
    CORAL = "coral"
    LDA = "lda"
    NETWORK = "network"
    SELF_LABELING = "self-labeling"
    LABEL_SHIFT = "label-shift"


def adapt(
    source_file: Annotated[Path, Argument(metavar="OLD", help="The source: rows with labels.")],
    target_file: Annotated[
        Path, Argument(metavar="NEW", help="The target: rows to predict. Any labels only score.")
    ],
    target: options.Target,
    method: Annotated[
        MethodName | None,
        Option(case_sensitive=False, help="By default it is chosen, and all are scored."),
    ] = None,
    learner: options.Learner = None,
    labeled: Annotated[
        Path | None, Option(metavar="FILE", help="Some target rows with labels, to learn from.")
    ] = None,
    task: Annotated[
        TaskName | None, Option(case_sensitive=False, help="By default the source's labels decide.")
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
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the adapted model, for run or predict.")
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Say what moved between two files, and adapt a model from the first to the second."""
    from streamshift._studies.adaptation import likely_models, study
    from streamshift._studies.domains import read_pair
    from streamshift._studies.new_site import for_a_feed
    from streamshift._warm import with_second_core
    from streamshift.stream.formats.table import ReadOptions
    from streamshift.stream.messages import listing

    outputs = {"--predictions": predictions, "--save": save, "--report": report}
    check_outputs(outputs, filter(None, [source_file, target_file, labeled]))
    pair = read_pair(
        (source_file, target_file),
        target,
        ReadOptions(tuple(na or ()), decimal, dates, skip, no_header, sheet, encoding),
        ignore=options.column_names(ignore),
        categorical=options.column_names(categorical),
        trust=options.column_names(trust),
        labeled=labeled,
    )
    say(*pair.notes)

    choices = method and method.value, task and task.value, str(learner or "converging")
    with progress_bar("Adapting") as progress, with_second_core(likely_models(pair, *choices)):
        result = study(pair, *choices, seed, progress)
    if task is None:
        say(f"The task is {result.task}, going by {pair.label!r}. --task changes that.")
    for note in result.notes:
        say(note)
    if "scaling" in result.corrections:
        say(f"These features are rescaled: {listing(result.model.rescaled)}.")
    if predictions:
        answers = result.predictions[result.method]
        write_csv(predictions, ["row", "prediction"], enumerate(answers.tolist(), 1))
    if save:
        streamshift.save(for_a_feed(result.model, seed), save)
    if report:
        from streamshift.report.adaptation import write

        write(result, report, title=f"From {source_file.name} to {target_file.name}")
    if json:
        show_json(_summarize(result))
    else:
        show(result)


def _summarize(result: Adaptation) -> dict[str, Any]:
    pair = result.pair
    return {
        "target": pair.label,
        "task": result.task,
        "rows": {"source": len(pair.source_labels), "target": len(pair.target_labels)},
        "unshared": {"source": pair.source_only, "target": pair.target_only},
        "ids": [name for each in pair.findings if each.kind == "id" for name in each.columns],
        "findings": [finding._asdict() for finding in result.findings],
        "features": [movement._asdict() for movement in result.movements],
        "overlap": result.overlap,
        "method": result.method,
        "corrections": result.corrections,
        "metric": result.metric.lower(),
        "scores": {name: score._asdict() for name, score in result.scores.items()},
        "verdict": result.verdict,
    }
