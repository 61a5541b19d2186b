"""Turns each format into named columns of text."""

from itertools import chain
from pathlib import Path

from streamshift.stream.formats.arff import open_arff
from streamshift.stream.formats.delimited import open_delimited
from streamshift.stream.formats.json_objects import open_json
from streamshift.stream.formats.libsvm import is_libsvm, open_libsvm
from streamshift.stream.formats.parquet import open_parquet
from streamshift.stream.formats.table import RawTable, ReadOptions
from streamshift.stream.formats.text import as_text, head_of, read_lines
from streamshift.stream.formats.unpacking import unpack
from streamshift.stream.formats.workbook import open_workbook

_WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"


def open_table(path: Path, target: str | None, options: ReadOptions) -> RawTable:
    file, suffix = unpack(path)
    if suffix in _WORKBOOKS:
        return open_workbook(file, target, options)
    if options.sheet is not None:
        raise ValueError("sheet= / --sheet is for a workbook, and this file is none. Leave it out.")
    if suffix in (".parquet", ".pq"):
        return open_parquet(file)
    text = as_text(file, options.encoding)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return open_json(text, options)
    lines = read_lines(text, options.skip)
    if suffix == ".arff":
        return open_arff(chain.from_iterable(lines))
    head, lines = head_of(lines)
    if suffix in (".svm", ".libsvm", ".svmlight") or is_libsvm(head):
        return open_libsvm(chain.from_iterable(lines), target)
    return open_delimited(head, lines, target, options)
