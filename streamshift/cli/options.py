"""The options that several commands share."""

from __future__ import annotations

import csv
import enum
from pathlib import Path
from typing import Annotated

from typer import Option


class TaskName(enum.StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class EffortName(enum.StrEnum):
    FAST = "fast"
    BALANCED = "balanced"
    BEST = "best"


class LearnerName(enum.StrEnum):
    CONVERGING = "converging"
    TRACKING = "tracking"
    LINEAR = "linear"


Learner = Annotated[
    LearnerName | None,
    Option(case_sensitive=False, help="The model that learns the source. By default, converging."),
]
Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMNS", help="Columns to leave out, with commas between.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMNS", help="Columns whose numbers are categories.")
]
Missing = Annotated[
    list[str] | None, Option(metavar="VALUE", help="A value that means missing. May be repeated.")
]
Trust = Annotated[
    list[str] | None,
    Option(metavar="COLUMNS", help="Columns that are no leak or id, and hold no sentinel."),
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, if the numbers do not show it.")
]
Dates = Annotated[
    str | None,
    Option(metavar="ORDER", help="day-first or month-first, if the dates do not show it."),
]
NoHeader = Annotated[
    bool, Option("--no-header", help="The first row is data. Columns are called 1, 2 and so on.")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet: its name or number.")
]
Skip = Annotated[int, Option(metavar="N", help="The number of lines above the header.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of a text file.")]
Predictions = Annotated[
    Path | None, Option(metavar="FILE", help="Write each row's predictions to a CSV file.")
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with pictures.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, metavar="N", help="Seeds every random choice.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and no table.")]


def column_names(values: list[str] | None) -> list[str]:
    """Split at commas. A name that has one goes in double quotes."""
    return [name for row in csv.reader(values or ()) for name in row if name]
