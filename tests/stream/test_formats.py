import bz2
import gzip
import json
import lzma
import re
import sys
import zipfile
from datetime import UTC, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from streamshift import stream
from streamshift.stream.formats import database, unpacking, workbook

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
        ("[[1, 2]]\n", "Line 1 .* is not a JSON object"),
        ('[{"a": 1},\n{"a": 2}', "cut off"),
        ('{"a": ' + "[" * 10**5 + "]" * 10**5 + "}", "Line 1 .* nested too deeply"),
        ('{"a": 1}\n{"a": "' + "x" * 9_000_000 + '"}', "Line 2 .* longer than the limit"),
        ('{"a": 1}\n{"a": 2}\n{"a": "x"}\n', "'a' has 'x' in row 3"),
        ('{"a": 1, "b": [1]}\n', "'b' holds lists.*--ignore"),
        ("", "no rows"),
    ],
    ids=range(8),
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


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz", "a.zip", "a.xlsx", "a.csv.zst"])
def test_a_file_that_is_not_what_its_suffix_says(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="damaged"):
        stream.read(tmp_path / name)


def test_arff_as_weka_reads_it(read):
    text = r"""@attribute day date 'dd.MM.yy\'T\'HHmm'
@attribute pain {none, NA, 'caf\351 \u732b'}
@data
01.02.24T0930, none
02.02.24T0930, NA
?, 'caf\351 \u732b'
"""
    assert list(read(text, "pain", name="a.arff")) == [
        ({"day": datetime(2024, 2, 1, 9, 30)}, "none"),
        ({"day": datetime(2024, 2, 2, 9, 30)}, "NA"),
        ({}, "café 猫"),
    ]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_keeps_codes_and_dates(read, indent):
    rows = [{"n": "2", "kg": 1.234, "at": "2024-01-05", "y": y} for y in ("01", "1", "+1")]
    x = {"n": 2, "kg": 1.234, "at": datetime(2024, 1, 5)}
    for decimal in None, ",":
        source = read(json.dumps(rows, indent=indent), "y", name="a.json", decimal=decimal)
        assert list(source) == [(x, row["y"]) for row in rows]


@pytest.mark.parametrize("name", ["a.svm", "a9a"])
def test_libsvm(read, name):
    text = "+1 1:2.5 3:-1e2\n-1 qid:4 2:007 # a comment\n\n-1\n"
    rows = [({"1": 2.5, "3": -100}, 1), ({"2": 7}, -1), ({}, -1)]
    assert list(read(text, name=name)) == list(read(text, "late", name=name)) == rows


def test_parquet_names_and_the_index_of_pandas(tmp_path):
    path = tmp_path / "a\\b[1].parquet"
    pd.DataFrame({"y": [1, 2, 3], "Y": [4, 5, 6]}, index=[7, 3, 4]).to_parquet(path)
    assert next(iter(stream.read(path, "Y"))) == ({"y": 1}, 4)
    pd.DataFrame({"text": ["a", "b" * 3_000_000]}).to_parquet(path)
    with pytest.raises(ValueError, match="Row 2 is longer than the limit"):
        stream.read(path)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_durations_are_hours(tmp_path, unit):
    frame = pd.DataFrame({"n": 1, "took": pd.to_timedelta(["2h", "-30min", None]).as_unit(unit)})
    frame.to_parquet(tmp_path / "a.parquet")
    pl.from_pandas(frame).write_parquet(tmp_path / "b.parquet")
    for path in tmp_path.iterdir():
        assert [x.get("took") for x, _ in stream.read(path)] == [2, -0.5, None]


@pytest.mark.parametrize("unit", ["us", "ns"])
@pytest.mark.parametrize("zone", ["America/St_Johns", "+05:30"])
def test_parquet_keeps_the_local_clock(tmp_path, zone, unit):
    times = pd.date_range("2024-03-10", periods=9, freq="h", tz="UTC", unit=unit).tz_convert(zone)
    frame = pd.DataFrame({"n": 1, "utc": times.tz_convert("UTC"), "at": times})
    frame.to_parquet(tmp_path / "a.parquet")
    if "/" in zone:
        pl.from_pandas(frame).write_parquet(tmp_path / "b.parquet")
    for path in tmp_path.iterdir():
        read = [x["at"].isoformat() for x, _ in stream.read(path)]
        assert read == [each.isoformat() for each in times]


def test_duckdb_has_all_that_we_need_and_fetches_nothing():
    with database.connection() as duck:
        built_in = "FROM duckdb_extensions() WHERE loaded AND install_mode = 'STATICALLY_LINKED'"
        assert {"icu", "parquet"} <= {name for name, *_ in duck.sql(built_in).fetchall()}
        settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        assert duck.sql(settings).fetchall() == [("false",)] * 2


PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstandard}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compression(tmp_path, suffix):
    path, text = tmp_path / f"a.csv{suffix}", "".join(f"{n},{n % 7}\n" for n in range(3000))
    path.write_bytes(packed := PACKERS[suffix].compress(f"a,b\n{text}".encode()))
    assert len(stream.read(path)) == 3000
    path.write_bytes(packed[:-20])
    with pytest.raises(ValueError, match="cut off"):
        stream.read(path)


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in "README.txt", "__MACOSX/._a.json", "data/a.json":
            archive.writestr(name, '[{"a": 1}]')
    assert list(stream.read(path)) == [({"a": 1}, None)]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "a\n1\n")
    with pytest.raises(ValueError, match=r"several tables: 'data/a\.json', 'b\.csv'"):
        stream.read(path)


def test_unpacking_has_a_limit(read, monkeypatch):
    with pytest.raises(ValueError, match="Line 2 is longer than the limit"):
        read("a\n" + "x" * 30_000_000, name="a.csv.gz")
    monkeypatch.setattr(unpacking, "ALWAYS_UNPACKED", 1000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read("a,b\n" + "1,2\n" * 100_000, name="a.csv.gz")


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.title = "Parcels"
    for row in (
        ["Parcels of 2024"],
        [],
        ["sent", "zip", "kg", "ok"],
        [datetime(2024, 1, 5, 10), "007", 1.234, True],
        [datetime(2024, 1, 6), 12, "#DIV/0!", False],
        ["Total", None, 1.234],
    ):
        book.active.append(row)
    book.create_sheet("Empty")
    return book


def test_a_workbook(book, tmp_path):
    rows = [
        ({"sent": datetime(2024, 1, 5, 10), "zip": "007", "kg": 1.234}, True),
        ({"sent": datetime(2024, 1, 6), "zip": "12"}, False),
    ]
    book.save(path := tmp_path / "a.xlsx")
    assert list(stream.read(path, "ok")) == list(stream.read(path, "ok", skip=2)) == rows
    book["Empty"]["A1"] = "no longer"
    book.save(path)
    assert list(stream.read(path, "ok", sheet="parcels")) == list(stream.read(path, "ok", sheet=1))
    assert list(stream.read(path, "ok")) == rows
    for sheet in None, "Letters":
        with pytest.raises(ValueError, match="'Parcels', 'Empty'"):
            stream.read(path, sheet=sheet)


def sheet_of(*rows, corner=(1, 1)):
    sheet = openpyxl.Workbook().active
    for number, row in enumerate(rows, corner[0]):
        for place, cell in enumerate(row, corner[1]):
            sheet.cell(number, place, cell)
    return sheet


@pytest.fixture
def read_sheet(tmp_path):
    def save_and_read(sheet, /, **options):
        sheet.parent.save(path := tmp_path / "a.xlsx")
        return [x for x, _ in stream.read(path, **options)]

    return save_and_read


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_a_sheets_times_under_both_epochs(read_sheet, epoch):
    sent = datetime(2024, 1, 5, 10, 0, 1, 250_000)
    sheet = sheet_of(["sent", "n", "due", "took"], [sent, 1, time(18, 30), timedelta(hours=30)])
    sheet.parent.epoch = epoch
    assert read_sheet(sheet) == [{"sent": sent, "n": 1, "due": 18.5, "took": 30}]


def test_skip_counts_a_sheets_empty_rows(read_sheet):
    sheet = sheet_of(["made", "by"], ["a", "b"], [1, 2], corner=(3, 2))
    assert read_sheet(sheet, skip=3) == [{"a": 1, "b": 2}]


def test_a_merged_cell_holds_in_all_its_rows(read_sheet):
    rows = ["town", "kg"], ["Bo", 1], [None, 2], ["Cy", 3], [], [None, 4], [], ["All are net"]
    sheet = sheet_of(["Parcels"], *rows, corner=(2, 3))
    for cells in "C2:D2", "C4:C5", "C6:C7", "D6:D7", "C10:D12", "A1:A5", "F4:F5":
        sheet.merge_cells(cells)
    towns = [{"town": "Bo", "kg": 1}, {"town": "Bo", "kg": 2}, {"town": "Cy", "kg": 3}]
    assert read_sheet(sheet) == [*towns, {"kg": 4}]


def test_the_levels_of_a_pandas_index_are_whole(tmp_path):
    frame = pd.DataFrame({"town": np.repeat(["Bo", "Cy"], 150), "day": range(300), "kg": 2.5})
    frame.set_index(["town", "day"]).to_excel(path := tmp_path / "a.xlsx", engine="openpyxl")
    assert [x for x, _ in stream.read(path)] == frame.to_dict("records")


@pytest.mark.parametrize(("stored", "is_refused"), [("", True), ("0", True), ("2", False)])
def test_formulas_that_were_never_calculated(tmp_path, stored, is_refused):
    """openpyxl stores no result, and XlsxWriter stores 0 unless it is given one."""
    sheet = sheet_of(["a", "b"], [1, "=A2*2"], [1, "=A3*2"])
    sheet.parent.create_sheet("Empty", 0)
    sheet.parent.save(tmp_path / "a.xlsx")
    path = tmp_path / "b.xlsx"
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub("<v ?/>|<v></v>", f"<v>{stored}</v>", old.read(name).decode())
            )
    if is_refused:
        with pytest.raises(ValueError, match="never calculated, such as in B2"):
            stream.read(path)
    else:
        assert [x["b"] for x, _ in stream.read(path)] == [2, 2]


def test_a_total_need_not_be_calculated(read_sheet):
    sheet = sheet_of(["town", "kg"], ["Bo", 1], ["Cy", 2], ["Total", "=SUM(B2:B3)"])
    assert [x["kg"] for x in read_sheet(sheet)] == [1, 2]


def test_a_hidden_sheet_is_read_only_by_its_name(read_sheet):
    sheet = sheet_of(["a"], [1])
    hidden = sheet.parent.create_sheet("Old", 0)
    hidden["A1"], hidden["A2"], hidden.sheet_state = "a", 9, "hidden"
    assert read_sheet(sheet) == read_sheet(sheet, sheet=1) == [{"a": 1}]
    assert read_sheet(sheet, sheet="Old") == [{"a": 9}]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is known to cap memory")
def test_a_workbook_has_limits(book, tmp_path, monkeypatch):
    book.active["XFD1048576"] = 1
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="more memory than the limit"):
        stream.read(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        stream.read(path)
