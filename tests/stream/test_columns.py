import numpy as np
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
        (["2,5", "1.234", "-1.234,5"], {}, ("number", [2.5, 1234, -1234.5])),
        (["0,125", "1,250"], {}, ("number", [0.125, 1.25])),
        (["1,234", "5"], {"decimal": "."}, ("number", [1234, 5])),
        (["1,234", "5"], {"decimal": ","}, ("number", [1.234, 5])),
        (["1,234,567", "12,34,567", "1,234"], {}, ("number", [1234567, 1234567, 1234])),
        (["1 234,5", "1\u202f000", "7"], {}, ("number", [1234.5, 1000, 7])),
        (["1'234.5", "2"], {}, ("number", [1234.5, 2])),
        (["$2,123.21", "-$5", "($6.50)", "0"], {}, ("number", [2123.21, -5, -6.5, 0])),
        (["2,50 €", "\u22123 €", "4- €"], {}, ("number", [2.5, -3, -4])),
        ([".5", "+1", "\uff12\uff0e\uff15", "3\0"], {}, ("number", [0.5, 1, 2.5, 3])),
        (["Rs. 5", "Rs. 1,200.5"], {}, ("number", [5, 1200.5])),
        (["80 sq ft", "9.5 sq ft"], {}, ("number", [80, 9.5])),
        (
            ["1 Elm St", "2 Oak Rd", "7 Long Lane"],
            {},
            ("text", ["1 Elm St", "2 Oak Rd", "7 Long Lane"]),
        ),
        (["17%", "0.5 %"], {}, ("number", [17, 0.5])),
        (["12 kg", "3.5kg", "NA", "7 KG"], {}, ("number", [12, 3.5, None, 7])),
        (["#DIV/0!", "1", "#VALUE!"], {}, ("number", [None, 1, None])),
        (["a", "#REF!", "b"], {}, ("text", ["a", None, "b"])),
        (["01", "60", "1"], {}, ("text", ["01", "60", "1"])),
        (["007.5", "012"], {}, ("number", [7.5, 12])),
        (["1A", "2B", "12"], {}, ("text", ["1A", "2B", "12"])),
        (["1 day", "1 week", "2 weeks"], {}, ("text", ["1 day", "1 week", "2 weeks"])),
        (["7"] * 6 + ["PQ 1", "R 22"], {}, ("text", ["7"] * 6 + ["PQ 1", "R 22"])),
        (["Bo", "BO ", "Cy", "Bo", "Bob."], {}, ("text", ["Bo", "BO", "Cy", "Bo", "Bob."])),
        (["EAST", "east", "east.", "east"], {}, ("text", ["east"] * 4)),
        (["2011-12", "2012-13", "2010-11"], {}, ("text", ["2011-12", "2012-13", "2010-11"])),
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
        (["2,5", "3,5"], {"decimal": "."}, 'decimal="," / --decimal'),
        (["2,5", "1.25"], {}, r"'1\.25' in row 2, but the decimal mark is ','"),
        (["1,234", "987"], {}, "'1,234' in row 1, which is ambiguous.*--decimal"),
        (["1.234", "987"], {}, r"'1\.234' in row 1, which is ambiguous.*--decimal"),
        (["5%", "0.06"], {}, "'0.06' in row 2, whose unit is not that of '5%'"),
        (["$5", "€6"], {}, "whose currency is not that of"),
        ([f"{n} kg" for n in range(30)] + ["500 g"], {}, "'500 g' in row 31, whose unit"),
        (["1.5"] * 30 + ["late", "lost"], {}, "'late' in row 31"),
        (["1.5", "2.5", "3.5", "<0.5", ">9"], {}, "'<0.5' in row 4"),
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
        (["NA", "up", "?", "None", "UP"], "text", [None, "up", None, "None", "up"]),
        (["DE", "NA", "FR", "n/a"], "text", ["DE", "NA", "FR", None]),
        ([2**60, 2**60 + 1, ""], "number", [2**60, 2**60 + 1, None]),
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


@pytest.mark.parametrize(
    ("other", "cell", "number"),
    [
        ("2,5", "1,234", 1.234),
        ("1.000,5", "1.234", 1234),
        ("1,000.5", "1,234", 1234),
        ("2.5", "1.234", 1.234),
    ],
)
def test_another_column_may_settle_the_mark(read, other, cell, number):
    assert next(iter(read(f"a;b\n{other};{cell}\n", "b")))[1] == number
    with pytest.raises(ValueError, match="ambiguous"):
        read("a;b\n2.5;1,234\n")


def test_numbers_are_read_to_the_bit(column):
    texts = [
        "0.1234567890123456789",
        "5e-324",
        "9007199254740993.5",
        "-0.0",
        "1e23",
        "2.2250738585072011e-308",
    ]
    texts += [repr(each) for each in np.random.default_rng(0).lognormal(0, 30, 500).tolist()]
    assert [each.hex() for each in column(*texts)[1]] == [float(text).hex() for text in texts]
