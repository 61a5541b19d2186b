"""Parquet."""

import base64
import re
import struct
from collections.abc import Iterator
from typing import IO, Any

from streamshift.stream.formats.database import connection, literal, path_of
from streamshift.stream.formats.table import (
    MAX_ROW_BYTES,
    Block,
    Declared,
    RawTable,
    block_rows,
    check_width,
    too_long,
)

_TYPES: dict[Declared, str] = {
    "nested": r".*\]|(STRUCT|MAP|UNION|BLOB|VARIANT|GEOMETRY).*",
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*",
    "string": r"VARCHAR|UUID",
}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_ZONED = "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"
_ARROW_TIMESTAMP, _ARROW_DURATION, _ARROW_MILLISECONDS = 10, 18, 1


def open_parquet(file: IO[bytes]) -> RawTable:
    with connection() as database, path_of(file) as path:
        names = _names(database, path)
        check_width(len(names))
        types = [str(each) for each in database.sql(f"FROM {_scan(path)}").types]
        zones, ticks = _arrow_times(database, path) if {*_ZONED, "BIGINT"} & {*types} else ({}, {})
    declared: dict[str, Declared] = {}
    cells = []
    for index, (name, stored) in enumerate(zip(names, types, strict=True)):
        for kind, pattern in _TYPES.items():
            if re.fullmatch(pattern, stored, re.DOTALL):
                declared.setdefault(name, kind)
        cells.append(_as_text(f"#{index + 1}", stored, zones.get(index), ticks.get(index)))
    names = ["" if _PANDAS_INDEX.fullmatch(name) else name for name in names]
    return RawTable(names, _blocks(file, cells), declared)


def _scan(path: str) -> str:
    return f"read_parquet({literal(path)}, hive_partitioning = false)"


def _names(database: Any, path: str) -> list[str]:
    """Give the names as they are stored. A query would rename those that differ only in case."""
    nodes = database.execute("SELECT name, num_children FROM parquet_schema(?)", [path]).fetchall()
    names, inner = [], 0
    for name, children in nodes[1:]:
        names += [] if inner else [name]
        inner = max(inner - 1, 0) + (children or 0)
    return names


def _as_text(cell: str, stored: str, zone: str | None, ticks: int | None) -> str:
    if stored in _ZONED:
        cell += "::TIMESTAMPTZ"
    if stored == "FLOAT":  # widened first, or its digits would stand for another double
        cell += "::DOUBLE"
    elif stored == "INTERVAL":
        cell = f"epoch({cell}) / 3600"
    elif ticks:
        cell += f" / {3600 * ticks}"
    elif zone and re.fullmatch(r"[-+]\d\d:\d\d", zone):
        return (
            f"coalesce(({cell}::TIMESTAMP + {literal(zone.lstrip('+'))}::INTERVAL) || '{zone}', '')"
        )
    elif zone:
        local = f"timezone({literal(zone)}, {cell})"
        minutes = f"datediff('minute', {cell}::TIMESTAMP, {local})"
        offset = f"printf('%02d:%02d', abs({minutes}) // 60, abs({minutes}) % 60)"
        cell = f"{local} || if({minutes} < 0, '-', '+') || {offset}"
    return f"coalesce(({cell})::VARCHAR, '')"


def _blocks(file: IO[bytes], cells: list[str]) -> Iterator[Block]:
    """Each row comes as one string, which is far quicker than a Python object for each cell."""
    done, width = 0, len(cells)
    with file, connection() as database, path_of(file) as path:
        row = f"list_transform([{', '.join(cells)}], lambda c: replace(c, chr(0), chr(65533)))"
        database.execute(
            f"SELECT if(strlen(row) <= {MAX_ROW_BYTES}, row, NULL) "
            f"FROM (SELECT array_to_string({row}, chr(0)) AS row FROM {_scan(path)})"
        )
        while rows := [row for (row,) in database.fetchmany(min(2048, block_rows(width)))]:
            if None in rows:
                raise too_long(f"Row {done + rows.index(None) + 1}")
            flat, done = "\0".join(rows).split("\0"), done + len(rows)
            yield Block(len(rows), {index: flat[index::width] for index in range(width)})


def _arrow_times(database: Any, path: str) -> tuple[dict[int, str], dict[int, int]]:
    """Give by column the time zones, and for durations their ticks in a second.

    Parquet knows only UTC and integers, and so does DuckDB. pandas and polars keep the rest in
    Arrow's schema, a FlatBuffer.
    """
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
    if not (found := database.execute(query, [path]).fetchone()):
        return {}, {}

    def follow(place: int) -> int:
        return place + struct.unpack_from("<I", data, place)[0]

    def slot(table: int, number: int) -> int:
        slots = table - struct.unpack_from("<i", data, table)[0]
        size, offset = (struct.unpack_from("<H", data, slots + at)[0] for at in (0, 4 + 2 * number))
        return table + offset if offset and 4 + 2 * number < size else 0

    zones, ticks = {}, {}
    try:
        data = base64.b64decode(found[0])
        fields = follow(slot(follow(slot(follow(8), 2)), 1))
        for index in range(follow(fields) - fields):
            field = follow(fields + 4 + 4 * index)
            kind, details = data[slot(field, 2)], follow(slot(field, 3))
            if kind == _ARROW_DURATION:
                place = slot(details, 0)
                ticks[index] = 1000 ** (data[place] if place else _ARROW_MILLISECONDS)
            elif kind == _ARROW_TIMESTAMP and (place := slot(details, 1)):
                text = follow(place)
                zones[index] = data[text + 4 : follow(text) + 4].decode()
    except (struct.error, IndexError, ValueError):
        raise ValueError("The file's Arrow schema is damaged. Export it again.") from None
    return zones, ticks
