"""One key cannot stop the others."""

import contextlib
import sqlite3

import pytest

from streamshift import live, tracking
from streamshift._store import models
from streamshift.live import model, store
from tests.live.feeds import append, as_text

pytestmark = pytest.mark.filterwarnings("ignore:Line")


def rows(key, numbers, classes=2):
    return [
        {"id": n, "key": key, "x": {"a": n, "user": f"u{n}"}, "y": n % classes} for n in numbers
    ]


def test_a_key_stops_growing_at_its_limit_and_still_learns(run, letters, monkeypatch):
    monkeypatch.setattr(model, "MAX_MODEL_BYTES", 200_000)
    feed = rows("large", range(2000)) + rows("large", [2], classes=3) + rows("small", range(9), 3)
    summary = run(as_text(feed), checkpoint_every=500)
    large = live.read_model("state", "large")
    assert 100 < len(large._space.features.keys) < 600
    assert summary.dropped_features == 2001 - len(large._space.features.keys)
    assert large._space.updates[0] == 2000
    assert [(each["line"], "new class" in each["reason"]) for each in letters()] == [(2001, True)]
    assert live.read_model("state", "small").classes == [0, 1, 2]


def test_long_categories_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(model, "MAX_MODEL_BYTES", 10**6)
    monkeypatch.setattr(model, "_MEASURE_EVERY", 10**5)
    feed = [{"id": n, "x": {"t": f"{n}x" * 5000}, "y": 1} for n in range(200)]
    step = live.KeyedStep(tracking.LinearClassifier())
    keys = step.model(step(None, feed)[0])._space.features.keys
    assert 8e5 < sum(len(category) for _, category in keys) < 1.1e6


@pytest.mark.parametrize("limit", ["ours", "SQLite's"])
def test_a_state_that_could_not_be_read_is_not_written(run, monkeypatch, limit):
    run(as_text(rows("large", range(5))))
    if limit == "ours":
        monkeypatch.setattr(models, "MAX_BYTES", 20_000)
    else:
        monkeypatch.setattr(store, "_MAX_KEY_BYTES", 10**9 - 3000)
    append(as_text(rows("large", range(5, 1005)) + rows("small", range(5))))
    with pytest.warns(UserWarning, match="key 'large' are dead letters"):
        summary = run(checkpoint_every=900)
    assert summary.dead_letters == 100
    assert [live.read_model("state", key)._space.updates[0] for key in ("large", "small")] == [5, 5]


def test_the_events_of_a_damaged_key_are_dead_letters(run, letters):
    run(as_text(rows("a", [1]) + rows("b", [1])))
    with contextlib.closing(sqlite3.connect("state/state.sqlite")) as database, database:
        database.execute("""UPDATE keys SET state = x'00' WHERE key = '"a"'""")
    append(as_text(rows("a", [2, 3]) + rows("b", [2])))
    with pytest.warns(UserWarning, match="key 'a' are dead letters"):
        assert run().answers == 3
    assert ["cannot be read" in each["reason"] for each in letters()] == [True, True]
