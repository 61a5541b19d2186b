"""The one place that talks to DuckDB, which finds separators and reads Parquet."""

import contextlib
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # One thread and no cache keep rows in order and memory flat.
    "threads": 1,
    "enable_external_file_cache": False,
    "temp_directory": "",
    "memory_limit": "2GiB",
}
_DESCRIPTORS = "/proc/self/fd"


@contextlib.contextmanager
def connection() -> Iterator[Any]:
    """Connect, and report a fault in the file as a ValueError."""
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as database:
            database.execute(
                "SET enable_progress_bar = false; SET streaming_buffer_size = '1MB';"
                "SET TimeZone = 'UTC'; PRAGMA disable_optimizer"  # it is slow on many columns
            )
            yield database
    except duckdb.OutOfMemoryException:
        raise ValueError(
            "Reading the file takes more memory than the limit of 2 GiB. Write it with smaller row "
            "groups, shorter values or fewer columns."
        ) from None
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(
            f"The file is damaged, or not what its suffix says. Export it again. ({cause!r})"
        ) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C.
            raise KeyboardInterrupt from None
        raise


@contextlib.contextmanager
def path_of(file: IO[bytes]) -> Iterator[str]:
    """Give a path to an open file, which may have no name, or one that DuckDB would misread."""
    file.flush()
    if os.path.isdir(_DESCRIPTORS):
        yield f"{_DESCRIPTORS}/{file.fileno()}"
        return
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "copy"), "wb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
        yield glob.escape(copy.name)


def literal(text: str) -> str:
    """Quote text for SQL."""
    return "'" + text.replace("'", "''") + "'"
