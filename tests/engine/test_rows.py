"""The compiled row and dict reader, against their plain versions."""

import collections
import gc
import json
import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamshift import tracking
from streamshift._engine import Random, Row, dict_drivers, kernel, session
from streamshift._engine.cells import clean_row
from streamshift._engine.compiler import jit
from streamshift._engine.row import UNKNOWN, fill
from streamshift._engine.values import as_number

compiled = pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")


def contents(row):
    return [[(slot, row.values[slot]) for slot in row.slots(run)] for run in row.runs()]


@kernel
def put_all(row, slots):
    for slot in slots:
        row.put(slot, slot / 2)
    row.seal()


stretches = st.lists(st.tuples(st.integers(0, 2999), st.integers(1, 70)), max_size=6)


@given(st.lists(stretches, min_size=2, max_size=2))
def test_a_sealed_row_has_the_runs_of_its_slots(rows):
    row, plain = Row.build(3000), Row.build(3000)
    for stretches in rows:
        slots = {slot for start, n in stretches for slot in range(start, min(start + n, 3000))}
        put_all(row, np.array(list(slots), np.int64))
        fill(plain, {slot: slot / 2 for slot in slots})
        assert contents(row) == contents(plain)


names = st.sampled_from(["a", "b", "c", "unseen", 0, 1, (1, 2), 2.5])
numbers = st.floats() | st.integers() | st.sampled_from([-1, 10**400, np.int64(3), np.float32(0.1)])
values = numbers | st.floats().map(np.float64) | st.sampled_from([None, True, "p", "q", "r", b"p"])


@compiled
@pytest.mark.parametrize("width", [3, 200, 900])  # a dict's indices widen with its size
@pytest.mark.parametrize("name", [lambda j: j, "f{}".format], ids=["integers", "strings"])
def test_familiar_keys_are_read_from_any_kind_of_dict(width, name):
    class Record:
        pass

    model, keys = tracking.LinearClassifier(), [name(j) for j in range(width)]
    model.learn_one(dict.fromkeys(keys, 1.0), True)
    fast, plain = model._session, Row.build(1000)
    full = dict(zip(keys, np.random.default_rng(0).normal(size=width).tolist(), strict=True))
    with_holes, record = dict(full), Record()
    del with_holes[keys[1]]
    for key in keys[:20]:
        setattr(record, str(key), -full[key])  # its dict shares its keys with those of its class
    gaps = full | {keys[1]: math.nan, keys[-1]: 7}
    for x in full, full, with_holes, gaps, vars(record), dict(reversed(full.items())), full, {}:
        assert dict_drivers.predict_dict(fast.permit, x, UNKNOWN, None, None) is not x
        fill(plain, fast.space.features.locate(clean_row(x))[0])
        assert contents(fast.space.row) == contents(plain)


@compiled
@settings(max_examples=300)
@given(st.lists(st.dictionaries(names, values), min_size=1, max_size=3))
def test_the_compiled_reader_agrees_with_the_plain_one_or_declines(xs):
    model = tracking.LinearClassifier()
    for value in 1.0, "p", "q":
        model.learn_one(dict.fromkeys(["a", "b", "c", 0, 1, (1, 2), 2.5], value), True)
    fast, plain = model._session, Row.build(100)
    for x in xs:
        if dict_drivers.predict_dict(fast.permit, x, UNKNOWN, None, None) is not x:
            fill(plain, fast.space.features.locate(clean_row(x))[0])
            assert contents(fast.space.row) == contents(plain)
        else:
            odd_name = any(not isinstance(name, str | int) for name in x)
            odd = [v for v in x.values() if not isinstance(v, str | None) and v == v]
            is_other_kind = any(x[name] == "r" and name != "unseen" for name in x)
            assert (
                odd_name
                or is_other_kind
                or any(isinstance(v, bytes) or abs(as_number(v)) > 1e100 for v in odd)
            )


@compiled
def test_strings_gaps_and_keys_fresh_from_json_stay_in_the_compiled_reader(monkeypatch):
    line = '{"town": "Aberly", "km": 4, "kg": null, "rain": true, "price": NaN, "fare": 2.5}'
    model = tracking.LinearClassifier()
    for y in "late", "on time":
        model.learn_one(json.loads(line), y)
    monkeypatch.setattr(session, "clean_row", None)
    model.learn_one(json.loads(line), json.loads('"late"'))
    assert model.predict_one(json.loads(line) | {"unseen": "word"}) == "late"


@compiled
def test_the_reader_lets_go_of_the_keys_that_it_remembers():
    key = "".join(["fresh", " key"])
    before = sys.getrefcount(key)
    model = tracking.LinearClassifier()
    model.learn_one({"fresh key": 1.0}, True)
    for _ in range(10):
        model.predict_one({key: 1.0})
    assert sys.getrefcount(key) == before + 1
    del model
    gc.collect()
    assert sys.getrefcount(key) == before


def test_any_mapping_is_a_row():
    model = tracking.LinearRegressor()
    for t in range(50):
        model.learn_one(collections.Counter(a=t % 5), t % 5)
    assert model.predict_one(collections.ChainMap({"a": 4})) == model.predict_one({"a": 4}) > 3
    with pytest.raises(TypeError, match="must be a dict"):
        model.predict_one([4])


@kernel
def draw(random, mean):
    return random.uniform(), random.below(10), random.poisson(mean)


def test_draws_are_the_same_compiled_and_interpreted_and_have_the_right_moments():
    fast, slow = Random.seeded(3), Random.seeded(3)
    draws = [draw(fast, 2.0) for _ in range(5000)]
    assert draws == [(slow.uniform(), slow.below(10), slow.poisson(2.0)) for _ in range(5000)]
    assert np.mean(draws, axis=0) == pytest.approx([0.5, 4.5, 2], rel=0.04)
    assert np.std(draws, axis=0) == pytest.approx([12**-0.5, 8.25**0.5, math.sqrt(2)], rel=0.04)
