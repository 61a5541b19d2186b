"""The LIBSVM format: a label, and then `index:value` for each feature that is present."""

import re
from collections.abc import Iterator

from streamshift.stream.formats.table import RawTable, sparse_blocks
from streamshift.stream.messages import show

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"\s*([^\s:]+)(?:\s+qid:\d+)?((?:\s+\d+:{_NUMBER})*+)\s*", re.ASCII)
_LABEL = re.compile(rf"\s*{_NUMBER}(,\d+)*(\s|$)")


def is_libsvm(head: list[str]) -> bool:
    """Tell the format by its rows, since its benchmarks often come with no suffix."""
    rows = [line for line in map(_uncommented, head) if line.strip()]
    has_pairs = any(":" in line for line in rows)
    return has_pairs and all(_LABEL.match(line) and _ROW.fullmatch(line) for line in rows)


def open_libsvm(lines: Iterator[str], target: str | None) -> RawTable:
    """The label has no name in the file, so it takes the one that was asked for."""
    names = ["label" if target is None or target.isdecimal() else target]
    table = RawTable(names, iter(()), is_sparse=True, target=names[0])
    table.blocks = sparse_blocks(_rows(lines, table), names)
    table.notes.append(f"The file is in LIBSVM's format. Its label is called {show(names[0])}.")
    return table


def _uncommented(line: str) -> str:
    return line.partition("#")[0]


def _rows(lines: Iterator[str], table: RawTable) -> Iterator[dict[str, str]]:
    for number, line in enumerate(map(_uncommented, lines), 1):
        if match := _ROW.fullmatch(line):
            words = match[2].replace(":", " ").split()
            row = dict(zip(words[::2], words[1::2], strict=True))
            table.declared.update(dict.fromkeys(row, "number"))
            yield row | {table.names[0]: match[1].replace(",", "|")}
        elif line.strip():
            raise ValueError(
                f"Line {number} ({show(line.strip())}) is not in LIBSVM's format. Write a label, "
                "and then pairs such as 3:0.5."
            )
