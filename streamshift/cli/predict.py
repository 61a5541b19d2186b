"""`streamshift predict`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, say
from streamshift.cli.files import check_outputs, describe, write_csv


def predict(
    model: Annotated[Path, Argument(help="A saved model, such as compare --save writes.")],
    file: Annotated[Path, Argument(help="The rows to predict, in any format that compare reads.")],
    output: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file to write. By default, stdout.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Columns to copy to the output.")
    ] = None,
    trust: options.Trust = None,
    na: options.Missing = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    skip: options.Skip = 0,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write a saved model's predictions and probabilities for a file. It learns nothing."""
    from streamshift.evaluate.prediction import FilePrediction
    from streamshift.stream.formats.table import ReadOptions

    check_outputs({"--output": output}, [model, file])
    prediction = FilePrediction(
        streamshift.load(model),
        file,
        ReadOptions(tuple(na or ()), decimal, dates, skip, no_header, sheet, encoding),
        keep=options.column_names(keep),
        trust=options.column_names(trust),
    )
    describe(prediction.source)
    for note in prediction.notes:
        say(note)
    with progress_bar("Predicting") as progress:
        write_csv(output, prediction.header, prediction.rows(progress))
