import pandas as pd
import pytest

from streamshift.stream.formats import text as text_files

CLEAN = "town,kg,ok\nZürich,2.5,1\nBo,-3,0\n"
ROWS = [({"town": "Zürich", "kg": 2.5}, 1), ({"town": "Bo", "kg": -3.0}, 0)]

SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "tabs after separators": CLEAN.replace(",", ",\t"),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "nameless columns": CLEAN.replace("\n", ",,\n"),
    "separator after the header": CLEAN.replace("\n", ",\n", 1),
    "separator after the rows": CLEAN.replace("1\n", "1,\n").replace("0\n", "0,\n"),
    "row labels": ",town,kg,ok\n0,Zürich,2.5,1\n1,Bo,-3,0\n",
    "quotes": '"town","kg","ok"\n"Zürich","2.5","1"\n"Bo","-3","0"\n',
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "two spaces before quotes": 'town,  kg,  ok\n  "Zürich" ,  "2.5",  1\n"Bo",  -3,  "0"\n',
    "single quotes": "'town','kg','ok'\n'Zürich',2.5,1\n'Bo',-3,0\n",
    "announced separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolon at each end": CLEAN.replace("\n", ";\n"),
    "title and metadata": "Parcels, spring\nExported by,depot 4\n\n" + CLEAN,
    "title over semicolons": "Parcels, spring\n" + CLEAN.replace(",", ";").replace(".", ","),
    "units": CLEAN.replace("\n", "\n,[kg],\n", 1),
    "levels": "Field,kg,ok\nDepot,D4,D4\ntown,,\n" + CLEAN.partition("\n")[2],
    "notes": CLEAN + "\nkg: net, without the box, as weighed, by us\nSource: depot\n",
    "a note with no gap": CLEAN + "Source: the depot\n",
    "comments": "# made by\n# the depot\n" + CLEAN.replace(",", " "),
    "padded notes": CLEAN + ",,\nAll weights are net,,\n",
    "total": CLEAN + "Total,-0.5,\n,,\n",
    "totals and notes": CLEAN + "\nGrand total:,-0.5,1\nAverage,-0.25,\n\nMade by hand\n",
    "joined files": CLEAN.replace("Bo", "town,kg,ok\nBo"),
    "aligned": "  town    kg  ok\nZürich   2.5   1\n    Bo    -3   0\n",
    "single spaces": CLEAN.replace(",", " "),
    "capitals": CLEAN.replace("ok", "OK"),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_spellings_of_one_table(read, text):
    assert list(read(text, "ok")) == ROWS


@pytest.mark.parametrize(
    "name", ["a.csv.gz", "A.CSV.GZ", "a.data", "a", "it's [a] *?.csv", "a\\b[1].csv"]
)
def test_file_names(read, name):
    assert list(read(CLEAN, "ok", name=name)) == ROWS


def test_quoted_text_keeps_separators_quotes_and_line_ends(read):
    source = read('text,y\n"a, ""b"";\nc",1\n5" nail,0\n', "y")
    assert [x["text"] for x, _ in source] == ['a, "b";\nc', '5" nail']


@pytest.mark.parametrize("title", ["Report\n\n", "Report,,\n,,\n", "# a, b\n# c\n", "\nA,,B\n"])
def test_a_title_is_passed_over_with_a_note(read, title):
    assert list(read(title + CLEAN, "ok")) == ROWS
    source = read(title + CLEAN)
    assert (list(source.columns), source.notes[0][:24]) == (
        ["town", "kg", "ok"],
        "The header is in line 3.",
    )
    assert list(read(title + CLEAN, "ok", skip=2)) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_until_named(read, encoding):
    with pytest.raises(ValueError, match=r"'utf-8'.*encoding= / --encoding"):
        read(CLEAN.encode(encoding))
    assert list(read(CLEAN.encode(encoding), "ok", encoding=encoding)) == ROWS


def test_a_byte_order_mark_contradicts_the_named_encoding(read):
    with pytest.raises(ValueError, match="'cp1252'"):
        read("\ufeff" + CLEAN, encoding="cp1252")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("0,1,up\n1,1,down\n", "no header"),
        ("2024-01-01,Bo\n2024-01-02,Cy\n", "no header"),
        ("a,b,a\n1,2,3\n", "header has duplicate names: 'a'"),
        ("a,b\n1,2,3\n4,5,6\n", "does not name all 3 columns"),
        ("a,b\n1,2\n\n3\n", "Line 4 does not fit the header"),
        ("a,b\n" + "1,2\n" * 5000 + "1,2,3\n", "Line 5002 does not fit the header"),
        ('a,b\n1,"x\n2,y\n', "Line 2 has a quote"),
        ("a,b\n1," + "x" * 3_000_000 + "\n", "2,000,000 bytes"),
        ("a,b\n1,2\n1," + "x" * 4_000_000, "Line 3 is longer than the limit"),
        ('a,b\n1,"' + "x\n" * 1_100_000 + '"\n', "starts in line 2 is longer than the limit"),
        ("a," * 100_001 + "\n", "more columns than the limit of 100,000"),
        ("a,,c\nx,y,z\nx,w,z\n", "does not name all 3"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_numbers_can_be_column_names(read):
    assert list(read("0,1\n5,6\n", "1")) == [({"0": 5.0}, 6)]
    assert list(read("400,410,kind\n5,6,a\n", "kind")) == [({"400": 5.0, "410": 6.0}, "a")]


def test_a_recurring_total_is_a_category(read):
    assert len(read("region,n\nTotal,3\nNorth,1\nTotal,4\n")) == 3


def test_a_file_with_no_header(read):
    with pytest.raises(ValueError, match="--no-header"):
        read("2.5,,1\n-3,7,0\n4,8,1\n", "3")
    assert list(read("2.5,,1\n-3,7,0\n", "3", no_header=True)) == [
        ({"1": 2.5}, 1),
        ({"1": -3, "2": 7}, 0),
    ]


def test_pairs_above_a_narrow_table_and_levels_that_tell_names_apart(read):
    narrow = "Made by,us\nSite,Bo\n\nday,kg\n" + "2024-01-31,2.5\n" * 8
    assert read(narrow).columns == {"day": "date", "kg": "number"}
    assert list(read("kg,kg\nmin,max\n1,2\n3,4\n").columns) == ["kg min", "kg max"]


def test_rows_with_gaps_are_data_at_both_ends(read):
    source = read("town,kg,ok\nBo,NA,\nCy,1,1\nBo,2,0\nCy,3,1\n\nBo,,\n", "ok")
    assert (len(source), source.notes) == (5, [])


def test_among_tabs_a_quote_that_never_closes_is_a_character(read):
    notes = ['"Your van', "fine", 'a 5" nail', '"Hi" there', 'one inch"', '"last']
    text = "mood\tnote\n" + "".join(f"calm\t{note}\n" for note in notes)
    assert [x["note"] for x, _ in read(text)] == notes
    quoted = 'mood\tnote\ncalm\t"two\nlines, ""quoted"""\ncalm\tone\n'
    assert [x["note"] for x, _ in read(quoted)] == ['two\nlines, "quoted"', "one"]


def test_sentences_are_one_column_and_a_long_name_is_a_name(read):
    assert read("the text\nsome words\nmore words\n").columns == {"the text": "text"}
    assert len(read("a" * 200_000 + ",b\n1,2\n").columns) == 2


@pytest.mark.parametrize("separator", ",\t")
def test_values_of_several_lines_across_batches(read, separator, monkeypatch):
    monkeypatch.setattr(text_files, "_PIECE", 40)
    notes = [("plain", 'two\nlines, "quoted"', "a\n\ngap")[row % 7 % 3] for row in range(200)]
    text = pd.DataFrame({"n": range(200), "note": notes}).to_csv(index=False, sep=separator)
    assert [x["note"] for x, _ in read(text)] == notes
    with pytest.raises(ValueError, match=f"Line {len(text.splitlines()) + 1} does not fit"):
        read(text + "7\n")


@pytest.mark.parametrize("rows", [3, 39, 40, 41, 149, 150, 200, 9000])
def test_a_total_and_notes_under_a_table_of_any_length(read, rows):
    text = "Title\n\ntown,kg\n" + "Bo,2.5\n" * rows + "Total,99\n\nkg: net weight\n"
    assert len(read(text, "kg")) == rows


@pytest.mark.parametrize("separator", ["\t", ", ", "; "])
def test_a_title_with_as_many_words_as_there_are_columns(read, separator):
    lines = ["Parcels of May", *(separator.join(row) for row in ["abc", "123", "456", "789"])]
    assert next(iter(read("\n".join(lines))))[0] == {"a": 1, "b": 2, "c": 3}


def test_decimal_commas_do_not_separate_aligned_columns(read):
    text = "km   kg\n" + "".join(f"{row}    {row},5\n" for row in range(1, 7))
    assert next(iter(read(text)))[0] == {"km": 1, "kg": 1.5}


@pytest.mark.parametrize("separator", ";\t|")
def test_commas_in_every_line_need_not_be_the_separator(read, separator):
    def first(text, **options):
        return next(iter(read(text.replace(";", separator), **options)))[0]

    assert first("town;net, kg\nBo;1,5\nCy;2,5\n") == {"town": "Bo", "net, kg": 1.5}
    assert first("1,5;2,5\n3,5;4,5\n", no_header=True) == {"1": 1.5, "2": 2.5}
    assert first("name, first;town\nLi, Al;Bo\n") == {"name, first": "Li, Al", "town": "Bo"}
    assert first("a;b;c,1\nd;e;f,2\n", no_header=True)["2"] == 1
    assert first('x,"a;b"\ny,"c;d"\n', no_header=True)["1"] == "x"


def test_a_backslash_escapes_only_what_needs_it(read):
    lines = "note,kg", r'"a \"big\", old van",1', r"C:\new,\N", r'"C:\\a,b",3'
    assert [x for x, _ in read("\n".join(lines))] == [
        {"note": 'a "big", old van', "kg": 1},
        {"note": r"C:\new"},
        {"note": r"C:\a,b", "kg": 3},
    ]


def test_the_sniffer_finds_no_escapes_comments_or_quotes_in_plain_values(read):
    notes = ["C:\\a, b\\", "#1 van", "'tis", "dogs'", 'a \\"b\\"', "C:\\new"]
    text = pd.DataFrame({"note": notes, "n": 1}).to_csv(index=False)
    assert [x["note"] for x, _ in read(text)] == notes
