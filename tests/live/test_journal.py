"""A pipe cannot be read again, so its lines are journaled."""

import os
import resource
import sys
from pathlib import Path

import pytest

from streamshift import _store, live, tracking
from streamshift.live import files, journal, sources
from streamshift.live.journal import Journal, Record
from tests.live.feeds import ROW, Crash, after, as_text, crash, events, plain_loop, written

pytestmark = pytest.mark.filterwarnings("ignore:Line")


def piped(**options):
    options |= {"state": "state", "output": "answers.jsonl"}
    return live.run("-", tracking.LinearClassifier(), **options)


@pytest.mark.parametrize("next_source", ["pipe", "file"])
def test_a_restart_replays_the_journal_and_never_shortens_the_output(
    pipe, run, answers, next_source
):
    records = events(400)
    pipe.write(as_text(records[:500], 30))
    with pytest.raises(Crash):
        piped(checkpoint_every=200, progress=after(450, crash))
    delivered = written()
    assert len(answers()) == sum("x" in record for record in records[:500])

    def check(_):
        assert all(map(bytes.startswith, written(), delivered))

    if next_source == "file":
        summary = run(as_text(records[500:]), progress=check)
    else:
        pipe.write(as_text(records[500:]))
        pipe.close()
        summary = piped(progress=check)
    assert answers() == plain_loop(tracking.LinearClassifier(), records)[0]
    assert summary.lines == len(records) + 500 // 30
    assert Path("state/journal").stat().st_size == 0


def test_lines_are_synced_together_before_any_is_answered_and_checkpoints_shrink_it(
    pipe, monkeypatch
):
    steps, sizes, write = [], [], files.Output.write
    monkeypatch.setattr(journal, "sync", lambda _: steps.append("sync"))
    monkeypatch.setattr(
        files.Output, "write", lambda *given: (steps.append("answer"), write(*given))
    )
    pipe.write((ROW + b"\n") * 1536)
    pipe.close()
    piped(
        checkpoint_every=768,
        progress=lambda s: s.lines and sizes.append(os.path.getsize("state/journal")),
    )
    assert steps == ["sync", *["answer"] * 6]
    assert [round(size / len(ROW + b"\n")) for size in sizes[:6]] == [1537, 1537, 769, 769, 769, 0]


def test_a_record_that_is_torn_anywhere_is_dropped_whole_and_hides_no_later_one(tmp_path):
    first = Journal(path := tmp_path / "journal", 0)
    first.append(Record([b"a", b"", b"c"]))
    size = first.size
    first.append(Record([b"dd", b"ee"]))
    first.close()
    content = path.read_bytes()
    for cut in range(size, len(content)):
        for torn in content[:cut], content[:cut] + bytes(99):
            path.write_bytes(torn)
            second = Journal(path, 1)
            second.append(Record([b"f"]))
            second.close()
            assert [each.lines for each in Journal(path, 1).records] == [[b"", b"c"], [b"f"]]


def test_a_journal_that_is_newer_than_its_checkpoint_is_refused(tmp_path):
    later = Journal(tmp_path / "journal", 5)
    later.append(Record([b"a"]))
    later.close()
    with pytest.raises(ValueError, match="newer than the checkpoint"):
        Journal(tmp_path / "journal", 4)


def test_a_request_is_taken_whole_and_progress_comes_with_a_records_last_line(tmp_path):
    log = Journal(tmp_path / "journal", 0)
    log.append(request := Record([b"a", b"b"], "key"), Record([b"c", b"d"], None, {"at": 4}))
    assert (log.take(1), log.take(1)) == ([request], [Record([b"c"])])
    log.trim()
    again = Journal(tmp_path / "journal", 3)
    assert again.take(5) == [Record([b"d"], None, {"at": 4})]
    again.close()


@pytest.mark.parametrize(("more", "ids"), [(ROW[9:], [1, 1]), (b'{"id": 2, "x": {}}', [1, 2])])
def test_a_clean_stop_takes_what_is_in_the_pipe_and_keeps_half_a_line(
    pipe, answers, letters, more, ids
):
    pipe.write(ROW + b"\n" + ROW[:9])
    assert piped(stop=lambda: True).answers == 1
    pipe.write(more)
    pipe.close()
    piped()
    assert ([answer["id"] for answer in answers()], letters()) == (ids, [])


def test_a_pipe_may_have_a_high_descriptor(pipe, monkeypatch):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] <= 1500:
        pytest.skip("this process may not have such a descriptor")
    with open(os.dup2(sys.stdin.fileno(), 1500), "rb") as high:
        monkeypatch.setattr(sys, "stdin", high)
        pipe.write(ROW)
        pipe.close()
        assert piped().answers == 1


def test_other_systems_get_the_calls_that_their_manuals_ask_for(monkeypatch, pipe):
    """These are stand-ins: the tests run on Linux."""
    calls, waiting = [], [(5, 0), (0, 0)]
    stand_ins = {
        "fcntl": {"F_FULLFSYNC": 51, "fcntl": lambda *given: calls.append(given)},
        "msvcrt": {"get_osfhandle": int},
        "_winapi": {"PeekNamedPipe": lambda _: waiting.pop()},
    }
    with monkeypatch.context() as patch:
        for name, members in stand_ins.items():
            patch.setitem(sys.modules, name, type(name, (), members))
        patch.setattr(sys, "platform", "darwin")
        _store.sync(pipe)
        patch.setattr(sys, "platform", "win32")
        readiness = [sources._is_ready(pipe, 0) for _ in range(2)]
    assert (calls, readiness) == ([(pipe, 51)], [False, True])
