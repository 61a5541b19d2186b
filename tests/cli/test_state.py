"""`streamshift state`, and the checkpoints that `--keep-checkpoints` keeps."""

import contextlib
import itertools
import json
import random
import sqlite3
from pathlib import Path

import pytest

import streamshift
from streamshift import live, tracking
from streamshift.live import history
from streamshift.live.store import CheckpointStore
from tests.live.feeds import Crash, after, append, as_text, crash, read

pytestmark = pytest.mark.filterwarnings("ignore:Line")
ROWS = [{"a": a / 3, "town": "north"} for a in range(-3, 4)]
COMMAND = ["run", "events.jsonl", "--state", "state", "--output", "answers.jsonl"]


@pytest.fixture
def feed(run):
    """Give a function that adds some events to the feed, and runs on."""

    def feed(records, *flags, template=tracking.LinearClassifier(max_pending=5)):  # noqa: B008
        streamshift.save(template, "template.ssm")
        append(as_text(records))
        result = run(*COMMAND, "--model", "template.ssm", *flags)
        assert result.exit_code == 0, result.stderr
        return result

    return feed


def labeled(count, key="a", flipped=False):
    chance = random.Random(count)
    rows = [{"a": chance.gauss(0, 1), "town": f"town {n % 3}"} for n in range(count)]
    return [{"id": "now", "key": key, "x": x, "y": (x["a"] > 0) != flipped} for x in rows]


def answers(key="a"):
    return list(map(live.read_model("state", key).predict_proba_one, ROWS))


def kept(run):
    return json.loads(run("state", "list", "state", "--json").stdout)["checkpoints"]


def count(table):
    with contextlib.closing(sqlite3.connect("state/state.sqlite")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_after_flipped_labels_a_rollback_restores_the_answers_and_can_be_undone(run, feed):
    default = {"template": tracking.TrackingClassifier()}
    waiting = [{"id": n, "key": "a", "x": {"a": n / 10}} for n in range(20)]
    feed(labeled(500) + waiting[:10] + labeled(9, "idle"), "--keep-checkpoints", 3, **default)
    good, number = answers(), kept(run)[-1]["number"]
    third = [{"id": 0, "key": "a", "y": "third"}]
    feed(labeled(1000, flipped=True) + third + waiting[10:] + labeled(9, "new"), **default)
    bad, written = answers(), Path("answers.jsonl").read_bytes()
    assert [a[True] > 0.5 for a in good] != [a[True] > 0.5 for a in bad]

    result = run("state", "rollback", "state", number)
    assert "2 models went back" in result.stderr
    assert (answers(), answers("new")) == (good, [{}] * len(ROWS))
    assert f"before the rollback to {number}" in run("state", "list", "state").stdout
    run(*result.stderr.split("streamshift")[-1].split())
    assert answers() == bad
    run("state", "rollback", "state", number)

    before = live.read_model("state", "a")._space.updates[0]
    labels = [{"id": n, "key": "a", "y": True} for n in range(1, 20)]
    assert "0 pending labels" in feed(labels, **default).stderr
    assert Path("answers.jsonl").read_bytes() == written
    model = live.read_model("state", "a")
    assert (model._space.updates[0] - before, model._space.pending.events) == (19, {})
    assert count("waiting") == 0


def test_events_on_disk_outlast_a_rollback_and_an_id_that_came_again_is_the_new_event(run, feed):
    feed([{"id": 0, "key": "a", "x": {"old": 1}}], "--keep-checkpoints", 1)
    again = [{"id": 0, "key": "a", "y": 0}, {"id": 0, "key": "a", "x": {"new": 1}}]
    feed(again + [{"id": f"e{n}", "key": "a", "x": {"a": n}} for n in range(30)])
    run("state", "rollback", "state", kept(run)[-2]["number"])
    labels = [{"id": n, "key": "a", "y": "yes"} for n in [0, *(f"e{n}" for n in range(30))]]
    assert "32 late labels" in feed(labels).stderr
    assert ("new", None) in live.read_model("state", "a")._space.features.keys


def test_every_kept_checkpoint_has_its_own_states_however_many_were_thinned(run, feed, monkeypatch):
    clock, chance, states = itertools.count(0, 10_000), random.Random(0), {}
    monkeypatch.setattr(history, "time", type("time", (), {"time": clock.__next__}))
    feed(labeled(5, "idle"), "--keep-checkpoints", 2)
    for _ in range(23):
        feed(labeled(2, chance.choice("abbcccccc")))
        with CheckpointStore.reading(Path("state")) as store:
            keys, last = store.keys(), store.history.checkpoints[-1]
            states[last.number] = {key: store.get(key) for key in keys}
    with CheckpointStore.reading(Path("state")) as store:
        checkpoints = store.history.checkpoints
        assert [each.time // 86_400 for each in checkpoints] == [0, 1, 2, 2, 2]
        for each, key in itertools.product(checkpoints, keys):
            assert store.history.state_at(each.number, key) == states[each.number].get(key)
    assert count("copies") <= 2 * 3 + 2
    feed([], "--keep-checkpoints", 0)
    assert (count("copies"), kept(run)) == (0, [])


def test_one_key_can_go_back_alone_even_if_it_is_damaged(run, feed):
    feed(labeled(20) + labeled(20, 7), "--keep-checkpoints", 2)
    good = answers(7)
    feed(labeled(30, flipped=True) + labeled(30, 7, flipped=True))
    bad = answers()
    with contextlib.closing(sqlite3.connect("state/state.sqlite")) as database, database:
        database.execute("UPDATE keys SET state = x'00' WHERE key = '7'")
    run("state", "rollback", "state", kept(run)[-2]["number"], "--key", 7)
    assert (answers(7), answers()) == (good, bad)


@pytest.mark.parametrize(("text", "key"), [("b", "b"), ("7", "7"), ("null", None)])
def test_a_model_that_is_exported_and_imported_answers_alike(run, feed, text, key):
    waiting = [{"id": n, "key": each, "x": {"secret": 1}} for n, each in enumerate("ab")]
    feed(labeled(50) + waiting)
    run("state", "export", "state", "a.ssm", "--key", "a")
    assert not streamshift.load("a.ssm")._space.pending.events
    assert "To undo" in run("state", "import", "state", "a.ssm", "--key", text).stderr
    assert json.dumps(key) in run("state", "list", "state", "--keys").stdout.split()
    result = feed({"id": 9, "key": each, "x": x, "y": None} for each in ("a", key) for x in ROWS)
    given = [answer["probabilities"] for answer in read(Path("answers.jsonl"))]
    assert given[-7:] == given[-14:-7] != [{}] * 7
    assert f"{2 + (key != 'b')} keys, 2 pending" in result.stderr
    assert "1 late label" in feed([{"id": 1, "key": "b", "y": True}]).stderr


def test_a_run_that_was_cut_short_must_catch_up_first(run, feed):
    feed(labeled(5), "--keep-checkpoints", 2)
    append(as_text(labeled(5)))
    options = {"state": "state", "output": "answers.jsonl", "progress": after(10, crash)}
    with pytest.raises(Crash):
        live.run("events.jsonl", streamshift.load("template.ssm"), **options)
    assert "cut short" in run("state", "rollback", "state", 1).stderr
    feed([])
    assert run("state", "rollback", "state", 1).exit_code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["list", "absent"], "holds no checkpoint"),
        (["rollback", "absent", 1], "holds no checkpoint"),
        (["rollback", "state", 9], "9 is not kept"),
        (["rollback", "state", 1, "--key", "z"], '"z" has no model'),
        (["export", "state", "z.ssm", "--key", "z"], "'z' has no model"),
        (["export", "state", "z.ssm", "--key", "a", "--checkpoint", 1], "'a' has no model"),
        (["export", "state", "state/state.sqlite", "--key", "a"], "belongs to the state folder"),
        (["import", "state", "other.ssm"], "max_pending=5"),
        (["import", "state", "events.jsonl"], "not a model file"),
    ],
)
def test_a_mistake_gets_a_sentence_and_changes_nothing(run, feed, words, message):
    feed(labeled(5), "--keep-checkpoints", 2)
    streamshift.save(tracking.LinearClassifier(), "other.ssm")
    before = kept(run), answers()
    result = run("state", *words)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert (kept(run), answers()) == before
