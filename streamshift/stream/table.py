"""What every format is turned into: named columns of untyped cells."""

import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from streamshift.stream.database import MAX_LINE_BYTES, file_literal, literal
from streamshift.stream.messages import listing

Declared = Literal["number", "category", "string", "nested"]


class Copy:
    """Lines in a temporary UTF-8 file that lasts as long as this object.

    DuckDB knows few encodings and wants one kind of line end, so it reads text from a copy.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        folder = tempfile.mkdtemp(prefix="streamshift-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "rows")
        with self.path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(lines)

    def as_csv(self, width: int, separator: str = ",") -> str:
        """A query for the lines as delimited text with no header."""
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
        return f"""FROM read_csv(
            {file_literal(self.path)}, columns = {{{columns}}}, delim = {literal(separator)},
            quote = '"', escape = '"', new_line = '\\n', header = false, auto_detect = false,
            hive_partitioning = false, max_line_size = {MAX_LINE_BYTES},
            buffer_size = {2 * MAX_LINE_BYTES})"""


@dataclass
class RawTable:
    """A query whose columns are c0, c1 and so on, so that no user's name is an SQL identifier."""

    names: list[str]
    query: str
    copy: Copy | None = None
    declared: dict[str, Declared] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Most formats write their own numbers with a point, whatever the user's decimal mark.
    always_allows_point: bool = True

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if name and count > 1]:
            raise ValueError(
                f"The header has duplicate names: {listing(repeated)}. Give each column its own "
                "name, or pass over lines above the real header with skip= / --skip."
            )
