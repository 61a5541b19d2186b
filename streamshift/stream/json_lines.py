"""JSON Lines: one object a line, whose keys may come and go."""

import json
from collections.abc import Iterator

from streamshift.stream.database import MAX_LINE_BYTES, file_literal, literal
from streamshift.stream.messages import NO_ROWS, show
from streamshift.stream.table import Copy, Declared, RawTable


def open_json_lines(lines: Iterator[str]) -> RawTable:
    keys: dict[str, None] = {}
    declared: dict[str, Declared] = {}

    def noting_keys() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if line.strip():
                for key, value in _parse(number, line).items():
                    keys[key] = None
                    if isinstance(value, list | dict):
                        declared[key] = "nested"
            yield line

    copy = Copy(noting_keys())
    if not keys:
        raise ValueError(NO_ROWS)
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    cells = ", ".join(f"cells[{index + 1}] AS c{index}" for index in range(len(keys)))
    query = f"""SELECT {cells} FROM (
        SELECT json_extract_string(json, [{pointers}]) AS cells FROM read_ndjson_objects(
            {file_literal(copy.path)}, hive_partitioning = false,
            maximum_object_size = {MAX_LINE_BYTES}))"""
    return RawTable(list(keys), query, copy, declared)


def _parse(number: int, line: str) -> dict[str, object]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ValueError(
            f"Line {number} ({show(line.strip())}) is not a JSON object. "
            "Write one whole object on each line, with no brackets around them or commas between."
        )
    return row
