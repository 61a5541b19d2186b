"""Parquet, which is read in place."""

import re
from pathlib import Path

from streamshift.stream.database import fetch, file_literal
from streamshift.stream.table import Declared, RawTable

_TYPES: dict[Declared, str] = {
    "nested": r".*\]|(STRUCT|MAP|UNION|BLOB|VARIANT|GEOMETRY).*",
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*",
    "string": r"VARCHAR|UUID",
}


def open_parquet(path: Path) -> RawTable:
    file = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    names, cells = [], []
    declared: dict[str, Declared] = {}
    for index, (name, stored, *_) in enumerate(fetch(f"DESCRIBE FROM {file}")):
        names.append(name)
        for kind, pattern in _TYPES.items():
            if re.fullmatch(pattern, stored, re.DOTALL):
                declared.setdefault(name, kind)
        # Widened first, or its digits would stand for a slightly different double.
        widened = "::DOUBLE" if stored == "FLOAT" else ""
        cells.append(f"#{index + 1}{widened}::VARCHAR AS c{index}")
    return RawTable(names, f"SELECT {', '.join(cells)} FROM {file}", declared=declared)
