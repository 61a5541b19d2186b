"""The one place that talks to DuckDB."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_LINE_BYTES = 2_000_000

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # One thread and no cache keep rows in order and memory flat.
    "threads": 1,
    "enable_external_file_cache": False,
    "temp_directory": "",
    # These two make a query on thousands of columns take minutes.
    "disabled_optimizers": "common_subexpressions,in_clause",
}

_EXPLANATIONS = {
    r"Line: (\d+).*Expected Number of Columns: (\d+)": (
        "Line {0} does not fit the header, which has {1} columns. Mend the line, put quotes around "
        "values that hold the separator, or pass over lines above the header with skip= / --skip."
    ),
    r"Line: (\d+).*unterminated quote": (
        "Line {0} has a quote that does not close at the end of its value. Close it, double any "
        f"quote inside a value, and keep rows under {MAX_LINE_BYTES:,} bytes."
    ),
    r"Maximum line size|maximum_object_size": (
        f"A row is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
        "Shorten it, or look for a quote that never closes."
    ),
}


def batches(query: str, size: int = 8192) -> Iterator[list[tuple[Any, ...]]]:
    """Stream the rows of a query, and report a fault in the file as a ValueError."""
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute(
                "SET enable_progress_bar = false; SET streaming_buffer_size = '1MB';"
                "SET TimeZone = 'UTC'"
            )
            connection.execute(query)
            while rows := connection.fetchmany(size):
                yield rows
    except duckdb.Error as error:
        raise ValueError(_explain(str(error))) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C.
            raise KeyboardInterrupt from None
        raise


def fetch(query: str) -> list[tuple[Any, ...]]:
    return [row for rows in batches(query) for row in rows]


def literal(text: str) -> str:
    """Quote text for SQL."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Quote a path so that DuckDB takes it for one local file, not a pattern or a URL."""
    return literal(glob.escape(str(path.absolute())))


def _explain(error: str) -> str:
    for pattern, explanation in _EXPLANATIONS.items():
        if match := re.search(pattern, error, re.DOTALL):
            return explanation.format(*match.groups())
    cause = error.partition("\n")[0][:200]
    return f"The file is damaged, or not what its suffix says. Export it again. ({cause!r})"
