import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from streamshift import stream

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not at hand")


def test_chunks_are_typed_and_repeatable(read):
    source = read("Kg,town,skip,when\n2.5,Bo,1,2024-01-05\n,,1,\n", "kg", ignore="skip")
    assert (source.target, len(source)) == ("Kg", 2)
    assert source.columns == {"Kg": "number", "town": "text", "when": "date"}
    expected = {
        "Kg": np.array([2.5, np.nan]),
        "town": np.array(["Bo", None], dtype=object),
        "when": np.array(["2024-01-05", "NaT"], dtype="datetime64[us]"),
    }
    for _ in range(2):
        (chunk,) = source.chunks()
        assert list(chunk) == list(expected)
        for name, values in expected.items():
            np.testing.assert_array_equal(chunk[name], values, strict=True)


@pytest.mark.parametrize(("width", "sizes"), [(1, [8192, 808]), (100, [2500, 500])])
def test_chunks_are_bounded_and_in_order(read, width, sizes):
    rows = [[f"x{index}" for index in range(width)]]
    rows += [[str(row)] * width for row in range(sum(sizes))]
    parts = [chunk["x0"] for chunk in read("\n".join(map(",".join, rows))).chunks()]
    assert list(map(len, parts)) == sizes
    assert np.concatenate(parts).tolist() == list(range(sum(sizes)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "wieght"}, r"--target.*Did you mean 'weight'\?.*'weight', 'ok'"),
        ({"ignore": "nope"}, "'nope' for ignore= / --ignore"),
        ({"categorical": ["nope"]}, "'nope' for categorical= / --categorical"),
        ({"target": "ok", "ignore": "OK"}, "is the target"),
        ({"ignore": ["weight", "ok"]}, "No column is left"),
        ({"decimal": ";"}, "--decimal"),
        ({"skip": -1}, "--skip"),
        ({"encoding": "klingon"}, "no text encoding 'klingon'"),
    ],
)
def test_bad_arguments(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("weight,ok\n1,2\n", **options)


@pytest.mark.parametrize("name", ["gone.csv", "gone.parquet", "gone.jsonl", "gone.arff", "*.csv"])
def test_a_path_is_one_existing_file(tmp_path, name):
    (tmp_path / "here.csv").write_text("a\n1\n")
    with pytest.raises(FileNotFoundError):
        stream.read(tmp_path / name)


def test_a_killed_reader_leaves_nothing_in_the_temporary_folder(tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 9000))
    program = (
        "import os, sys; from streamshift import stream\n"
        "stream.spool._IN_MEMORY = 1\n"
        "source = stream.read(sys.argv[1]); print(len(source), flush=True)\n"
        "os.kill(os.getpid(), 15)"
    )
    environment = os.environ | {"TMPDIR": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", program, path], env=environment, capture_output=True
    )
    assert (done.returncode, done.stdout.strip(), list(folder.iterdir())) == (-15, b"9000", [])


def test_duckdb_loads_late_and_no_frame_library_is_needed(tmp_path):
    (tmp_path / "a.csv").write_text("when,y\n2024-01-05T10:00Z,1\n")
    program = (
        "import sys; sys.modules.update(pandas=None, pyarrow=None, pytz=None)\n"
        "from streamshift import stream\n"
        "print('duckdb' in sys.modules, [y for x, y in stream.read(sys.argv[1], 'y')])"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.csv"], text=True)
    assert output.strip() == "False [1]"


@needs_data
@pytest.mark.parametrize(
    ("name", "target", "options", "rows", "unlabeled", "second_row"),
    [
        (
            "AirQualityUCI.csv",
            "CO(GT)",
            {"na": "-200"},
            299,
            14,
            {"Date": "2004-03-10 19:00:00", "AH": "0.7255"},
        ),
        ("pollution.csv", "pm2.5", {}, 299, 24, {"cbwd": "NW", "Iws": "4.92"}),
        ("Steel_industry_data.csv", "Load_Type", {}, 299, 0, {"date": "2018-01-01 00:30:00"}),
        ("elecNormNew.arff", "class", {}, 287, 0, {"day": "2", "period": "0.021277"}),
    ],
)
def test_awkward_files(name, target, options, rows, unlabeled, second_row):
    xs, ys = zip(*stream.read(DATA / "awkward" / name, target, **options), strict=True)
    assert (len(xs), ys.count(None)) == (rows, unlabeled)
    assert {key: str(xs[1][key]) for key in second_row} == second_row


@needs_data
@pytest.mark.parametrize("name", ["elec2", "sms_spam", "keystroke"])
def test_streams_agree_with_the_csv_module(name):
    path = DATA / "streams" / f"{name}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        expected = [
            {key: cell.strip() if key == "text" else float(cell) for key, cell in row.items()}
            for row in csv.DictReader(file)
        ]
    assert [x for x, _ in stream.read(path)] == expected


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        *["title.csv", "footer.csv", "units_row.csv", "marks.csv", "date_and_time.csv"],
        *["array.json", "sheet.xlsx", "packed.zip", "packed.csv.bz2"],
    ],
)
def test_files_as_people_save_them(name):
    saved, clean = (stream.read(DATA / "as-saved" / each, "late") for each in (name, "clean.csv"))
    assert [([*x.values()], y) for x, y in saved] == [([*x.values()], y) for x, y in clean]
