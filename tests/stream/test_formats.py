import json
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamshift import stream

ARFF = r"""% parcels
@RELATION 'a b'
@attribute 'net kg' REAL
@attribute day {1, 2, 3} % looks numeric
@attribute note string
@attribute sent date "yyyy-MM-dd HH:mm"
@attribute class{no,'yes, 100%'}

@DATA
2.5, 2, 'it\'s "ok"', "2024-01-05 10:00", 'yes, 100%'
% between rows
?,?,'?',?,no,
{1 3, 4 'yes, 100%'}
{}
"""


@pytest.mark.parametrize("name", ["a.arff", "a.ARFF.gz"])
def test_arff(read, name):
    first = {"net kg": 2.5, "day": "2", "note": 'it\'s "ok"', "sent": datetime(2024, 1, 5, 10)}
    assert list(read(ARFF, "class", name=name)) == [
        (first, "yes, 100%"),
        ({"note": "?"}, "no"),
        ({"net kg": 0.0, "day": "3"}, "yes, 100%"),
        ({"net kg": 0.0, "day": "1"}, "no"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,2\n", "Line 15 does not fit"),
        (ARFF + "{9 1}\n", "Line 15 does not fit"),
        (ARFF + f"{{{'9' * 5000} 1}}\n", "Line 15 does not fit"),
        (ARFF + "1,2,a,?,no,{3}\n", "row weights"),
        ("@attribute a numeric\n@data\nx\ny\n", "'a' has 'x' in row 1"),
        ("@attribute a relational\n@data\n", "Line 1 of the ARFF header"),
        ("@attribute a numeric\n", "no @data"),
    ],
    ids=range(7),
)
def test_bad_arff(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, name="a.arff")


def test_json_keys_come_and_go(read):
    text = '{"a": 1, "y": true}\n' * 25_000 + '\n{"y": null, "late": "x", "A": 0.1, "on": false}\n'
    source = read(text, "y", name="a.jsonl.gz")
    assert list(source.columns) == ["a", "y", "late", "A", "on"]
    assert list(source)[-2:] == [({"a": 1.0}, True), ({"late": "x", "A": 0.1, "on": 0.0}, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": \n', "Line 2 .* is not a JSON object"),
        ('[{"a": 1}]\n', "Line 1 .* is not a JSON object"),
        ('{"a": 1}\n{"a": 2}\n{"a": "x"}\n', "'a' has 'x' in row 3"),
        ('{"a": 1, "b": [1]}\n', "'b' holds lists.*--ignore"),
        ("", "no rows"),
    ],
)
def test_bad_json_lines(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, name="a.jsonl")


def test_names_stay_text(read, tmp_path):
    row = dict.fromkeys(["it's", 'a"; --', "x/y~0", "*", "$.a", "select", "c1", "0"], 1.0)
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "a.parquet")
    assert list(stream.read(tmp_path / "a.parquet")) == [(row, None)]
    assert list(read(json.dumps(row), name="a.jsonl")) == [(row, None)]


def test_parquet(tmp_path):
    noon = datetime(2024, 1, 5, 12)
    table = pa.table(
        {
            "single": pa.array([0.1, np.nan], pa.float32()),
            "double": [1 / 3, None],
            "zip": ["01234", None],
            "on": [True, None],
            "when": [noon.replace(tzinfo=UTC), None],
            "day": [noon.date(), None],
            "tags": [[1], []],
            "y": [3, None],
        }
    )
    folder = tmp_path / "part=1"
    folder.mkdir()
    path = folder / "a[1]*.parquet"
    pq.write_table(table, path)
    pq.write_table(table, folder / "a1.parquet")  # What the name would match as a pattern.
    with pytest.raises(ValueError, match="'tags' holds lists"):
        stream.read(path)
    x = {"single": float(np.float32(0.1)), "double": 1 / 3, "zip": "01234", "on": 1.0}
    x |= {"when": noon, "day": datetime(2024, 1, 5)}
    assert list(stream.read(path, "y", ignore="tags")) == [(x, 3), ({}, None)]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz"])
def test_a_file_that_is_not_what_its_suffix_says(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="damaged"):
        stream.read(tmp_path / name)
