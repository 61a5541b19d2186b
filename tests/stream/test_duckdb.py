"""What the reader assumes of DuckDB. If an upgrade fails one of these, it names what to mend."""

import _thread
import math
import signal
import threading

import duckdb
import pytest

from streamshift.stream import database
from streamshift.stream.database import MAX_LINE_BYTES, batches, fetch, file_literal, literal
from streamshift.stream.table import Copy


def value(expression):
    return fetch(f"SELECT {expression}")[0][0]


def csv(*lines, width=2):
    copy = Copy(lines)
    return fetch(copy.as_csv(width))


def test_our_settings_hold():
    for name, setting in database._SETTINGS.items():
        held = value(f"current_setting('{name}')")
        assert sorted(str(held).split(",")) == sorted(str(setting).split(","))


def test_the_extensions_that_we_need_are_built_in():
    """Downloads are off, so these would fail otherwise."""
    assert value("""json_extract_string('{"a/b": 1.50}', ['/a~1b', '/c'])""") == ["1.5", None]
    assert value("(TIMESTAMPTZ '2024-01-01 01:00+01')::VARCHAR") == "2024-01-01 00:00:00+00"
    assert value("count(*) > 0 FROM duckdb_functions() WHERE function_name = 'read_parquet'")


def test_rows_are_numbered_and_grouped_in_file_order():
    copy = Copy(f"{row},{'x' * 40}\n" for row in range(150_000))  # more than one buffer
    numbered = f"SELECT row_number() OVER () - 1 AS row, c0 FROM ({copy.as_csv(2)})"
    assert value(f"bool_and(row::VARCHAR = c0) FROM ({numbered})")
    firsts = fetch(f"SELECT first(c0) FROM ({numbered}) GROUP BY row % 3")
    assert sorted(firsts) == [("0",), ("1",), ("2",)]


def test_results_are_streamed():
    assert next(batches(f"FROM range({10**15})", 2)) == [(0,), (1,)]


def test_two_unnests_run_side_by_side_and_keep_nulls():
    assert fetch("SELECT unnest([1, 2]), unnest([NULL, 'b'])") == [(1, None), (2, "b")]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *{
            "1e3": 1000,
            "+.5": 0.5,
            "5.": 5,
            "1_2": 12,
            "1e999": math.inf,
            "-INF": -math.inf,
        }.items(),
        *dict.fromkeys(["1,5", "0x10", "1 000", "5%", "true", "", "٣"]).items(),
        ("0.1234567890123456789", 0.1234567890123456789),
    ],
)
def test_what_casts_to_a_number(text, number):
    assert value(f"try_cast({literal(text)} AS DOUBLE)") == number


def test_nan_is_greater_than_every_number():
    assert value("abs('nan'::DOUBLE) > 1e100")


@pytest.mark.parametrize("number", [0.1 + 0.2, 5e-324, 1e100, -1 / 3])
def test_a_double_comes_back_from_its_text(number):
    assert float(value(f"'{number!r}'::DOUBLE::VARCHAR")) == number


def test_only_the_apostrophe_is_special_in_a_literal():
    text = "a'; --\\' \\n \n ? $1 é"
    assert value(literal(text)) == text


def test_a_path_is_a_pattern_unless_it_is_escaped(tmp_path):
    (tmp_path / "a[1]*.csv").write_text("1\n")
    (tmp_path / "a1.csv").write_text("2\n")
    path = tmp_path / "a[1]*.csv"
    assert fetch(f"FROM read_csv({literal(str(path))}, header = false)") == [(2,)]
    assert fetch(f"FROM read_csv({file_literal(path)}, header = false)") == [(1,)]


def test_how_delimited_text_is_split():
    assert csv("\n", '"a\nb",""\n', "\n", '#c,"d""\\"\n') == [("a\nb", None), ("#c", 'd"\\')]
    assert csv('"a\rb",c\n', "d,e\n") == [("a\rb", "c"), ("d", "e")]
    assert csv("a,b,,\n") == [("a", "b")]
    assert csv('""\n', '"a"\n', width=1) == [(None,), ("a",)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a\n", "Line 3 does not fit the header, which has 2 columns"),
        ("a,b,c\n", "Line 3 does not fit the header, which has 2 columns"),
        ('"a"b,c\n', "Line 3 has a quote"),
        (f"a,{'b' * MAX_LINE_BYTES}\n", "longer than the limit"),
    ],
    ids=range(4),
)
def test_the_wording_of_its_errors(line, message):
    with pytest.raises(ValueError, match=message):
        csv("\n", "a,b\n", line)


def test_ctrl_c_stops_a_query():
    duckdb.connect().close()  # so that the signal finds the query running
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have muted it
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fetch(f"SELECT sum(hash(range)) FROM range({10**10})")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
