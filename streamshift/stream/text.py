"""The lines of a text file."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path


def read_lines(path: Path, encoding: str, skip: int) -> Iterator[str]:
    """Yield every line. Skipped ones come empty, so that the others keep their numbers."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            for index, line in enumerate(file):
                # These decode without complaint: UTF-16 as UTF-8, and UTF-8's mark as cp1252.
                if index == 0 and ("\0" in line or line.startswith("ï»¿")):
                    raise UnicodeError
                yield "\n" if index < skip or line.isspace() else line.removeprefix("\ufeff")
    except UnicodeError:
        raise ValueError(
            f"The file is not text in the encoding {encoding!r}. Save it as UTF-8 CSV, or name its "
            "encoding with encoding= / --encoding (Windows programs often write cp1252 or utf-16)."
        ) from None
    except LookupError:
        raise ValueError(
            f"There is no text encoding {encoding!r}. "
            "Give encoding= / --encoding a name such as utf-8, cp1252 or utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ValueError(
            "The file is cut off, damaged or not gzipped. Fetch it again, or drop the '.gz' from "
            "its name if it is plain text."
        ) from None
