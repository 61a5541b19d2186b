import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamshift import live, tracking
from streamshift.live import job, sources, store
from tests.live.feeds import (
    KEYS,
    ROW,
    Crash,
    after,
    append,
    as_text,
    crash,
    events,
    plain_loop,
    read,
    written,
)

pytestmark = pytest.mark.filterwarnings("ignore:Line")


@pytest.mark.parametrize("memory", [0, 256])
@pytest.mark.parametrize("kind", [tracking.TrackingClassifier, tracking.LinearRegressor])
def test_answers_and_models_are_those_of_the_plain_loop(run, answers, tmp_path, kind, memory):
    records = events(700, regression=kind is tracking.LinearRegressor)
    summary = run(as_text(records, 50), kind(max_pending=6), memory=memory, checkpoint_every=99)
    expected, models = plain_loop(kind(max_pending=6), records)
    assert answers() == expected
    assert set(live.read_keys("state")) == set(KEYS)
    for key, model in models.items():
        assert live.read_model("state", key).predict_one({"a": 2}) == model.predict_one({"a": 2})
    spaces = [model._space for model in models.values()]
    assert (summary.answers, summary.keys) == (700, len(KEYS))
    assert summary.expired == 0
    assert summary.pending == sum(len(space.pending.events) for space in spaces)
    names = {path.name for path in tmp_path.glob("state/*")}
    assert names == {"state.sqlite", "lock", "dead-letters.jsonl"}


def test_the_score_is_of_the_answers_that_were_given(run):
    lines = [{"id": n, "x": {}} for n in (1, 2)] + [{"id": n, "y": "a"} for n in (1, 2)]
    summary = run(as_text([*lines, {"id": 3, "x": {}, "y": "a"}]))
    assert (summary.score, summary.late_labels) == (1 / 3, 2)


def test_bad_lines_are_numbered_and_the_run_goes_on(run, answers, letters):
    lines = [
        b"\xef\xbb\xbf" + ROW,
        b"",
        b"{oops",
        b'{"id": 5, "key": "new", "y": []}',
        b"\xe9",
        ROW,
    ]
    with pytest.warns(UserWarning, match="Line 3 .* not JSON"):
        summary = run(b"\r\n".join(lines))
    assert [(letter["line"], letter["text"]) for letter in letters()] == [
        (3, "{oops"),
        (4, lines[3].decode()),
        (5, "\\xe9"),
    ]
    assert (len(answers()), summary.dead_letters, summary.keys) == (2, 3, 1)
    assert live.read_keys("state") == [None]


def test_a_line_of_the_limit_is_taken_and_a_longer_one_costs_no_memory(run, answers, letters):
    run(ROW + b"\n")
    append(b"".join(ROW.ljust(size) + b"\n" for size in (2**20, 2**20 + 1, 2**25, 0)))
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23
    assert len(answers()) == 3
    assert [(each["line"], len(each["text"])) for each in letters()] == [(3, 1000), (4, 1000)]


@given(
    pieces=st.lists(st.sampled_from([ROW, ROW, b"\n", b"\n", b"\r\n"]) | st.binary(max_size=4)),
    block=st.integers(1, 50),
    every=st.integers(1, 5),
)
def test_any_bytes_in_any_blocks_give_each_line_its_answer_or_dead_letter(pieces, block, every):
    text = b"".join([ROW, b"\n", *pieces, b"\n"])
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(sources, "_BLOCK", block)
        Path("in").write_bytes(text)
        options = {"state": "state", "output": "out", "checkpoint_every": every}
        live.run("in", tracking.LinearClassifier(), **options)
        answers, letters = read(Path("out")), read(Path("state/dead-letters.jsonl"))
    lines = [line.strip() for line in text.split(b"\n")]
    assert len(answers) == lines.count(ROW)
    bad = [number for number, line in enumerate(lines, 1) if line not in (ROW, b"")]
    assert [letter["line"] for letter in letters] == bad


def test_other_fields_and_dropped_features_are_mentioned(run):
    row = {"id": 1, "x": {"a": 1, "b": 2}, "y": 1, "trace": 1}
    with pytest.warns(UserWarning, match="'trace' is ignored|max_features") as caught:
        summary = run(as_text([row] * 3), tracking.LinearClassifier(max_features=1))
    assert (len(caught), summary.answers, summary.dropped_features) == (2, 3, 3)


@pytest.mark.parametrize("moment", ["between checkpoints", "in a checkpoint"])
def test_a_crash_changes_no_byte(run, monkeypatch, moment):
    summary, unbroken = run(as_text(events(400), 9)), written()
    shutil.rmtree("state")
    os.remove("answers.jsonl")
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        breaks = {
            "between checkpoints": crash,
            "in a checkpoint": lambda: patch.setattr(
                store.CheckpointStore, "commit", lambda *_: crash()
            ),
        }
        run(checkpoint_every=300, memory=0, progress=after(500, breaks[moment]))
    assert run() == summary
    assert run() == summary
    assert written() == unbroken


def test_only_changed_keys_are_written(run, monkeypatch):
    keys, put = [], store.CheckpointStore.put
    monkeypatch.setattr(
        store.CheckpointStore, "put", lambda *given: (keys.append(given[1]), put(*given))
    )
    rows = [{"id": 1, "key": key, "x": {}, "y": None} for key in "abcaaa"] + [
        {"id": 2, "key": "b", "y": 1}
    ]
    run(as_text(rows), checkpoint_every=3)
    assert keys == list("abca")


@pytest.mark.parametrize(("memory", "fetches"), [(1, [*range(9), 1]), (256, [*range(9)])])
def test_the_keys_that_are_idle_longest_leave_memory(run, monkeypatch, memory, fetches):
    keys, get = [], store.CheckpointStore.get
    monkeypatch.setattr(
        store.CheckpointStore, "get", lambda *given: keys.append(given[1]) or get(*given)
    )
    order = [*range(9), *(key for other in [*range(1, 9), 1] for key in (0, other))]
    run(
        as_text({"id": 1, "key": key, "x": {"t": "a" * 150_000}, "y": 1} for key in order),
        memory=memory,
    )
    assert keys[9:] == fetches  # a key's first line makes no model


def test_a_half_written_line_is_waited_for(run, answers, letters):
    turns = iter([False] * 3 + [True])
    assert run(ROW + b"\n" + ROW[:9], follow=True, stop=turns.__next__).lines == 1
    turns = iter([False] * 4 + [True])
    seen = []

    def finish(summary):
        seen.append(summary.answers)
        if len(seen) == 3:
            append(ROW[9:] + b"\n")

    run(follow=True, stop=turns.__next__, progress=finish)
    assert (seen, len(answers()), letters()) == ([1, 1, 1, 2, 2], 2, [])


def test_a_quiet_feed_is_checkpointed_in_time(run, monkeypatch):
    monkeypatch.setattr(job, "_CHECKPOINT_SECONDS", 0.01)
    turns = iter(range(50))
    run(ROW + b"\n", follow=True, stop=lambda: next(turns) and live.read_keys("state"))


def test_a_file_may_grow_between_runs_even_after_a_last_line_with_no_break(run, letters):
    run(ROW)
    append(b"\n" + ROW + b"\nbad\n")
    assert run().answers == 2
    assert [letter["line"] for letter in letters()] == [3]


def test_another_template_or_input_is_refused_and_nothing_is_touched(run):
    text = as_text(events(100))
    run(text)
    before, trained = written(), tracking.LinearClassifier()
    trained.learn_one({}, 1)
    for template in trained, tracking.LinearClassifier(max_pending=9), tracking.LinearRegressor():
        with pytest.raises(ValueError, match="another template, a LinearClassifier"):
            run(text, template)
    for other in text[:-1], text.replace(b'"id": 51,', b'"id": 15,'), b"":
        with pytest.raises(ValueError, match="does not start with"):
            run(other)
    assert written() == before


def test_a_second_run_on_the_folder_is_refused_but_a_reader_is_not(run):
    def intrude():
        with pytest.raises(ValueError, match="Another process"):
            run()
        assert live.read_model("state").classes == [False, True]

    assert run(ROW + b"\n" + ROW, checkpoint_every=1, progress=after(1, intrude)).answers == 2


def test_no_file_of_the_users_is_overwritten(run):
    Path("mine").write_text("keep")
    for output, reason in [
        ("mine", "did not write"),
        ("events.jsonl", "cannot be two"),
        ("state/state.sqlite", "cannot be two"),
        (".", "not a plain file"),
    ]:
        with pytest.raises(ValueError, match=reason):
            run(ROW, output=output)
    run()
    with pytest.raises(ValueError, match="did not write"):
        run(dead_letters="mine")
    with pytest.raises(ValueError, match="is a file"):
        run(state="mine")
    assert Path("mine").read_text() == "keep"


def test_an_output_may_move_or_make_way_for_a_new_one_but_not_vanish(run):
    run(ROW + b"\n")
    os.rename("answers.jsonl", "moved.jsonl")
    with pytest.raises(ValueError, match="lost or changed"):
        run()
    for name, count in ("moved.jsonl", 2), ("new.jsonl", 1):
        append(ROW + b"\n")
        run(output=name)
        assert len(read(Path(name))) == count


def test_a_folder_that_is_newer_foreign_or_damaged_is_named_as_such(run):
    with pytest.raises(ValueError, match="no checkpoint"):
        live.read_keys("state")
    run(ROW)
    with pytest.raises(KeyError, match="read_keys"):
        live.read_model("state", "nobody")
    append(b"\n" + ROW)
    for change, reason in [
        ("PRAGMA user_version=99", "newer.*Upgrade"),
        ("PRAGMA application_id=5", "another program's"),
    ]:
        with contextlib.closing(sqlite3.connect("state/state.sqlite")) as database, database:
            database.execute(change)
        with pytest.raises(ValueError, match=reason):
            run()
    Path("state/state.sqlite").write_bytes(b"junk" * 2000)
    with pytest.raises(ValueError, match="damaged"):
        run()


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_what_is_new_is_its_owners_alone_and_what_was_there_keeps_its_mode(pipe, tmp_path):
    def look():
        modes.update({path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")})

    modes, before = {}, os.umask(0)
    try:
        Path("shared").touch(0o644)
        pipe.write(ROW + b"\n")
        pipe.close()
        options = {"output": "answers", "dead_letters": "shared", "progress": after(1, look)}
        live.run("-", tracking.LinearClassifier(), state="state", **options)
        live.run("-", tracking.LinearClassifier(), state="state")
        look()
    finally:
        os.umask(before)
    assert (modes.pop("state"), modes.pop("shared")) == (0o700, 0o644)
    database = {f"state.sqlite{ending}" for ending in ("", "-wal", "-shm")}
    assert modes == dict.fromkeys(
        {"answers", "dead-letters.jsonl", "journal", "lock"} | database, 0o600
    )


@contextlib.contextmanager
def without_privilege():
    """Root may write whatever the mode says."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
@pytest.mark.parametrize("copied", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids=len)
def test_a_backup_that_is_read_only_can_be_read(run, copied):
    def copy():  # by another process: closing a file would drop this one's locks on it
        subprocess.run(["cp", *(f"state/state.sqlite{end}" for end in copied), backup], check=True)

    with tempfile.TemporaryDirectory() as backup:
        run(ROW + b"\n", checkpoint_every=1, progress=after(1, copy))
        if copied == [""]:
            copy()
        for path in *Path(backup).iterdir(), Path(backup):
            path.chmod(0o555)
        with without_privilege():
            assert live.read_keys(backup) == [None]
        assert live.read_model(backup).classes == [False, True]


def test_the_database_needs_no_recent_sqlite(run, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        (database := connect(*arguments, **options)).set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", traced)
    run(as_text(events(30)), memory=0)
    assert any("ON CONFLICT (key)" in each for each in statements)
    assert any("fullfsync=ON" in each for each in statements)
    assert not any("ON CONFLICT DO" in each or "RETURNING" in each for each in statements)


def test_no_character_of_a_users_can_drive_the_terminal(run):
    text = "\x1b[2J\x7f\x9b\x85\u2028\u202e東"
    run(as_text([{"id": text, "key": text, "x": {}, "y": text}] * 2) + text.encode() + b"\n")
    for content in written():
        assert content.decode().replace("\n", "").isprintable()
    assert json.loads(written()[0].splitlines()[1])["probabilities"] == {text: 1.0}
