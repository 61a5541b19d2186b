import pytest


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", " 2.5 ", "-1e3", "1e100"], {}, ("number", [1, 2.5, -1000, 1e100])),
        (["", "NA", "n/a", "NaN", "null", "?", "1"], {}, ("number", [None] * 6 + [1])),
        (["2,5", "-200,0", "-200"], {"decimal": ",", "na": "-200"}, ("number", [2.5, None, None])),
        (["1", "-9.0"], {"na": -9}, ("number", [1, None])),
        (["1", "it's off", "inf"], {"na": ["it's off", "inf"]}, ("number", [1, None, None])),
        (["True", "FALSE", "NA"], {}, ("number", [1, 0, None])),
        (["18:30", "6:15:00 AM", "12:00 am", ""], {}, ("number", [18.5, 6.25, 0, None])),
        (["a", "", "NA", "7", "b"], {}, ("text", ["a", None, "NA", "7", "b"])),
        (["a", "NA"], {"na": "NA"}, ("text", ["a", None])),
        (["007", "NA", "1.50"], {"categorical": "v"}, ("text", ["007", None, "1.50"])),
        (["1_2", "1_3"], {}, ("text", ["1_2", "1_3"])),
        (["12-34-56", "99-88-77"], {}, ("text", ["12-34-56", "99-88-77"])),
    ],
)
def test_types_and_values(column, cells, options, expected):
    assert column(*cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "oops"], {}, r"'v' has 'oops' in row 3.*na= / --na.*--categorical.*--ignore"),
        (["off"] * 9 + ["1", "2"], {}, "'off' in row 1"),
        (["1", "-inf"], {}, "'-inf' in row 2, which is infinite"),
        (["1", "2e100"], {}, "larger than 1e100"),
        (["2,5", "3,5"], {}, 'decimal="," / --decimal'),
        (["2,5", "1.234"], {"decimal": ","}, r"'1\.234' in row 2, but the decimal mark is ','"),
        (["1,234.5", "2,000.5"], {}, "not a plain number"),
        (["$5", "$6"], {}, "not a plain number"),
        (["5%", "6%"], {}, "not a plain number"),
        (["10:00", "11:00", "noon"], {}, "'noon' in row 3, which is not a time of day"),
    ],
)
def test_stray_values(column, cells, options, message):
    with pytest.raises(ValueError, match=message):
        column(*cells, **options)


def test_the_whole_file_decides(read):
    top = "n,y\n" + "1,NA\n" * 30_000
    assert list(read(top + "10.49,2\n", "y"))[-1] == ({"n": 10.49}, 2)
    with pytest.raises(ValueError, match="'late' in row 30001"):
        read(top + "late,2\n")


def test_messages_escape_and_shorten_values(column):
    with pytest.raises(ValueError, match=r"\\x1b\[31m") as error:
        column("1", "2", "\x1b[31m" + "x" * 5000)
    assert str(error.value).isprintable()
    assert len(str(error.value)) < 400


@pytest.mark.parametrize(
    ("cells", "kind", "labels"),
    [
        (["1", "2.0", ""], "number", [1, 2, None]),
        (["1", "2.5"], "number", [1.0, 2.5]),
        (["true", "False", ""], "text", [True, False, None]),
        (["up", ""], "text", ["up", None]),
        (["", "NA"], "number", [None, None]),
    ],
)
def test_targets(read, cells, kind, labels):
    source = read("x,y\n" + "".join(f"1,{cell}\n" for cell in cells), "y")
    assert source.columns["y"] == kind
    assert [(type(y), y) for _, y in source] == [(type(label), label) for label in labels]


def test_notes_tell_what_was_inferred_and_dropped(read):
    source = read("land;gap;n;\nNA;;1;\nDE;NA;2;\n")
    assert source.columns == {"land": "text", "n": "number"}
    notes = " ".join(source.notes)
    for words in ["semicolons", "no name", "no values are left out: 'gap'", "'NA' in 'land'"]:
        assert words in notes
