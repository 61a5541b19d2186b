"""Whatever a body holds, it gets its reply, and the folder opens again."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamshift import delayed, live, tracking
from streamshift.live import events

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ODD = [
    2**63,
    -(2**64),
    10**400,
    1e308,
    -0.0,
    "7",
    "007",
    "",
    "NA",
    "2024-05-01",
    "9999-12-31T23:59",
]
scalars = st.sampled_from([None, True, 0, 1, "a", *ODD]) | st.floats() | st.text(max_size=4)
values = scalars | st.recursive(scalars, st.lists, max_leaves=3)
rows = st.dictionaries(st.sampled_from(["a", "b", ""]), scalars, max_size=3)
records = st.fixed_dictionaries(
    {"id": st.integers(0, 3) | scalars},
    optional={"x": rows, "y": values, "key": scalars, "time": scalars},
) | st.dictionaries(st.sampled_from([*sorted(events.FIELDS), "X", "more"]), values | rows)


@st.composite
def damaged(draw, texts):
    text = draw(texts).encode()
    start = draw(st.integers(0, len(text)))
    scrap = st.sampled_from([b"\n", b"\xff", b"\\ud800", b'"', b"1e999", b"[" * 2000, events.BOM])
    return text[:start] + draw(scrap | st.binary(max_size=2)) + text[start + draw(st.booleans()) :]


def texts(strategy):
    return strategy.map(str.encode) | damaged(strategy)


@settings(max_examples=300)
@given(texts(records.map(json.dumps)), st.sampled_from([(), ("time",)]))
@example(b'{"id": 1, "x": {"a": 1, "a": 123456789012345678901234567890}, "id": "2"}', ())
def test_the_quick_decoder_reads_what_the_plain_one_does(line, extras):
    def outcome(parse):
        try:
            return repr(parse())
        except ValueError as error:
            return str(error)

    quick = outcome(lambda: events.parse(line, 0, extras))
    assert quick == outcome(lambda: events._parse_any(line, 0, extras, True))


@pytest.mark.parametrize(
    ("model", "is_shared"),
    [
        (tracking.LinearClassifier(max_pending=2), False),
        (delayed.Deadline(tracking.LinearRegressor(), after=2, default=0), True),
    ],
)
def test_no_body_brings_the_server_down(serving, model, is_shared):
    batches = st.lists(records, max_size=5)
    lines = batches.map(lambda each: "\n".join(map(json.dumps, each)))
    bodies = st.tuples(texts((records | batches).map(json.dumps)), st.just("json"))
    with serving(model, is_shared=is_shared, memory=0) as client:

        @settings(max_examples=100)
        @given(bodies | st.tuples(texts(lines), st.just("x-ndjson")))
        def post(request):
            for path in "/predict", "/events":
                headers = {"Content-Type": f"application/{request[1]}"}
                response = client.post(path, content=request[0], headers=headers)
                assert response.status_code in (200, 204, 422)
                assert "cannot be read" not in response.text

        post()
        assert client.get("/").is_success
        keys = client.get("/status").json()["keys"]
    assert len([live.read_model("state", key) for key in live.read_keys("state")]) == keys > 0
