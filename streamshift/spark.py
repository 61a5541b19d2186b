"""Keyed models on Spark's structured streaming. It needs the extra `spark`, and Java 17."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from jiter import from_json

from streamshift import _store
from streamshift._engine import MultiLabelClassifier, check_choice, show
from streamshift.conformal import Intervals
from streamshift.live import KeyedStep
from streamshift.live.events import to_lines
from streamshift.live.template import Template

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import DataType

__all__ = ["answer"]

_NO_ORDER = -(2**63)
_WHOLE = "tinyint", "smallint", "int", "bigint"
_JSON_OPTIONS = {
    "ignoreNullFields": "true",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def answer(
    events: DataFrame, template: Any, *, order: str, out_of_order: str = "accept"
) -> DataFrame:
    """Answer and learn a stream of events, with a model for each key.

    Parameters
    ----------
    events
        A streaming DataFrame with the columns `id`, `x` (a struct or a map) and, if you have
        them, `key`, `y`, `w` and `domain`. A row with a null `x` is a late label, and a row with
        a null `y` waits for one. A `TD` model also takes the columns `done` and `episode`,
        and a `Deadline` the column `time`.
    template
        A stack of streamshift's estimators, trained or not. Each key starts from a copy.
    order
        A column of integers or timestamps. A key's rows in one micro-batch are sorted by it.
    out_of_order
        What becomes of a row whose order is below one that its key had in an earlier micro-batch:
        "accept" takes it as the next row, and "refuse" gives it an error and learns nothing.

    Returns
    -------
    A streaming DataFrame, for the output mode "append", with the columns `id`, `key`,
    `prediction`, `probabilities`, `ask`, `error` and `out_of_order`. Each event has one row, and so
    has each late label that is refused. `error` is null unless the row was refused.
    Under `Intervals` there is also `interval` for a regressor, or `prediction_set`.

    Examples
    --------
    With a `SparkSession`, and a folder into which files of JSON Lines are put:

    >>> from streamshift import spark, tracking
    >>> def start(session, folder):
    ...     columns = "id long, key string, x struct<heat double>, y string, at timestamp"
    ...     events = session.readStream.schema(columns).json(f"{folder}/feed")
    ...     answers = spark.answer(events, tracking.TrackingClassifier(), order="at")
    ...     writer = answers.writeStream.option("checkpointLocation", f"{folder}/state")
    ...     return writer.start(f"{folder}/answers")

    """
    from pyspark.sql import functions as sql

    check_choice("out_of_order", out_of_order, ["accept", "refuse"])
    frozen = Template(template)
    types = {field.name: field.dataType for field in events.schema}
    _check_columns(events, types, order, frozen)
    known = "id", "key", "x", "y", "w", "domain", *frozen.fields
    fields = [name for name in known if name in types]
    values = [_plain(name, events[name], types[name]).alias(name) for name in fields]
    place = _place(events[_quoted(order)], types[order].simpleString())
    rows = events.select(
        (events["key"] if "key" in types else sql.lit("")).alias("key"),
        # pandas would turn integers with a gap into floats, so events cross over as JSON.
        sql.to_json(sql.struct(*values), _JSON_OPTIONS).alias("line"),
        sql.coalesce(place.cast("long"), sql.lit(_NO_ORDER)).alias("place"),
        events["x"].isNull().alias("is_label"),
    )
    answers = rows.groupBy("key").applyInPandasWithState(
        functools.partial(_advance, frozen.content, out_of_order == "refuse"),
        outputStructType="answer string",
        stateStructType="state binary, place long",
        outputMode="append",
        timeoutConf="NoTimeout",
    )
    return answers.select(sql.from_json("answer", _schema(types, frozen)).alias("row")).select(
        "row.*"
    )


def _check_columns(
    events: DataFrame, types: dict[str, DataType], order: str, template: Template
) -> None:
    if not events.isStreaming:
        raise ValueError("events must be a streaming DataFrame. Read it with spark.readStream.")
    names = ("string", *_WHOLE)
    allowed = {
        "id": names,
        "key": names,
        "x": ("struct", "map"),
        order: (*_WHOLE, "timestamp", "timestamp_ntz"),
    }
    for name, kinds in allowed.items():
        if name not in types:
            if name == "key" and "key" not in map(str.lower, types):
                continue
            raise ValueError(f"events has no column {show(name)}. It has {show(list(types))}.")
        if (kind := types[name].simpleString().partition("<")[0]) not in kinds:
            raise TypeError(
                f"The column {show(name)} is a {kind}. Cast it to {' or '.join(kinds)}."
            )
    for name in types:
        if name.lower() in ("y", "w", "domain", *template.fields) and name != name.lower():
            raise ValueError(f"The column {show(name)} must be named {name.lower()!r}.")
    if template.has_clock and template.model._scheduler.is_duration and "time" not in types:
        raise ValueError("The deadline is a duration, so events needs a column 'time'.")


def _place(order: Column, kind: str) -> Column:
    """Give a row's order as a number, with no pass through the session's time zone."""
    from pyspark.sql import functions as sql

    if kind == "timestamp_ntz":  # from a day early: above any place of the same time in any zone
        since = order - sql.expr("TIMESTAMP_NTZ '1969-12-31 00:00:00'")
        return since.cast("decimal(20, 6)") * 1_000_000
    return sql.unix_micros(order) if kind == "timestamp" else order


def _plain(name: str, column: Column, kind: Any) -> Column:
    """Ready a column for `to_json`, which writes NaN, infinity and bytes as strings."""
    from pyspark.sql import functions as sql

    match kind.typeName():
        case "struct":
            fields = [_plain(f.name, column[f.name], f.dataType).alias(f.name) for f in kind]
            return sql.when(column.isNotNull(), sql.struct(*fields))
        case "map":
            return sql.transform_values(
                column, lambda _, value: _plain(name, value, kind.valueType)
            )
        case "float" | "double":  # the model refuses 1e308, as it does infinity
            number, bound = column.cast("double"), sql.lit(1e308)
            is_there = number.isNotNull() & ~sql.isnan(number)
            return sql.when(is_there, sql.greatest(sql.least(number, bound), -bound))
        case "binary":
            raise TypeError(f"{show(name)} is binary. Turn it into numbers or a string first.")
    return column


def _schema(types: dict[str, DataType], template: Template) -> str:
    id_, key, label = (
        types[name].simpleString() if name in types else "string" for name in ("id", "key", "y")
    )
    if template.regresses:
        label = "double"
    elif isinstance(template.model, MultiLabelClassifier):
        label = "array<string>"
    more = ", interval array<double>" if template.regresses else f", prediction_set array<{label}>"
    return (
        f"id {id_}, key {key}, prediction {label}, probabilities map<string, double>, "
        "ask boolean, error string, out_of_order boolean"
    ) + more * isinstance(template.model, Intervals)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@functools.lru_cache(8)
def _step(template: bytes) -> KeyedStep:
    """Keep one step in each worker, for all of its keys and micro-batches."""
    return KeyedStep(_store.from_bytes(template))


def _advance(
    template: bytes, refuses: bool, _key: Any, frames: Iterable[Any], state: Any
) -> Iterator[Any]:
    """Take one key's rows of a micro-batch. Spark hands them over in any order, in many frames."""
    import pandas as pd

    packed, last = state.get if state.exists else (None, _NO_ORDER)
    columns = "place", "is_label", "line"
    rows = [
        row for frame in frames for row in zip(*(frame[c].tolist() for c in columns), strict=True)
    ]
    # Without its last brace, an event sorts before a label that repeats its x.
    rows.sort(key=lambda row: (row[0], row[1], row[2][:-1]))
    overtaken = [line for place, _, line in rows if _NO_ORDER < place < last]
    in_order = [line for place, _, line in rows if place != _NO_ORDER and place >= last]
    step, packed, flagged = _step(template), packed and bytes(packed), []
    if refuses:
        flagged = [
            _refusal(line, "The row is out of order: its key has had a later one.")
            for line in overtaken
        ]
    elif overtaken:
        packed, flagged = step(packed, overtaken)
    packed, answers = step(packed, in_order)
    state.update((packed, max(last, rows[-1][0])))
    answers += [
        _refusal(line, "The row's order is null.") for place, _, line in rows if place == _NO_ORDER
    ]
    answers = [each | {"out_of_order": True} for each in flagged] + [
        each | {"out_of_order": False} for each in answers
    ]
    if answers:
        yield pd.DataFrame({"answer": to_lines(answers).decode().split("\n")[:-1]})


def _refusal(line: str, reason: str) -> dict[str, Any]:
    event = from_json(line.encode())
    return {"id": event.get("id"), "key": event.get("key"), "error": reason}
