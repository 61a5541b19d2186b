"""Files that are still being written, or have been rotated."""

import os
import shutil
from pathlib import Path

import pytest

from streamshift import live, tracking
from streamshift.live.events import is_unfinished
from tests.live.feeds import Crash, after, append, as_text, crash

pytestmark = pytest.mark.filterwarnings("ignore:Line")


def rows(*ids):
    return as_text({"id": n, "x": {}, "y": 1} for n in ids)


@pytest.fixture
def ids(answers):
    return lambda: [answer["id"] for answer in answers()]


def test_an_unfinished_last_line_is_left_for_the_next_run(run, ids, letters):
    text = rows(1, 2, 3)
    for cut in range(len(rows(1)) + 1, len(rows(1, 2)) - 1, 5):
        with pytest.warns(UserWarning, match="unfinished"):
            assert run(text[:cut]).lines == 1
    run(text)
    assert (ids(), letters()) == ([1, 2, 3], [])


def test_every_start_of_a_line_is_unfinished_and_a_line_past_mending_is_not():
    x = r'{"é😀": "\ud83d\ude00\n", "a": NaN, "b": -Infinity}'
    line = b'{"id": -1.5e+3, "x": %s, "y": [true, null]}' % x.encode()
    assert [cut for cut in range(1, len(line)) if not is_unfinished(line[:cut])] == []
    assert not any(map(is_unfinished, [line, line + b",", line[:-1] + b",}", b"[{", b"a,b"]))


@pytest.mark.parametrize("how", ["moved", "rewritten"])
def test_a_followed_file_that_is_rotated_ends_the_run_and_the_next_goes_on(run, ids, how):
    def rotate():
        if how == "moved":
            os.rename("events.jsonl", "old.jsonl")
        Path("events.jsonl").write_bytes(rows(2, 3))

    with pytest.raises(ValueError, match="--next-file"):
        run(rows(1), follow=True, progress=after(1, rotate))
    for _ in range(2):
        run(next_file=True)
    assert ids() == [1, 2, 3]


@pytest.mark.parametrize("first", [(), (1,)])
def test_the_rest_of_a_file_that_was_moved_is_read_first(run, ids, letters, first):
    run(rows(*first))
    append(rows(2, 3) + b'{"id": 9')
    os.rename("events.jsonl", "yesterday" if first else "events.jsonl.1")
    with pytest.raises(ValueError, match="--next-file"):
        run(rows(4))
    for _ in range(2):
        run(next_file=True)
    assert (ids(), [each["text"] for each in letters()]) == ([*first, 2, 3, 4], ['{"id": 9'])


def test_a_rotated_copy_is_found_and_another_file_with_the_same_start_is_not(run, ids):
    run(rows(1))
    append(rows(2))
    shutil.copy("events.jsonl", "events.jsonl-20240501")
    Path("events-of-the-year.jsonl").write_bytes(rows(1, 7))
    run(rows(3), next_file=True)
    assert ids() == [1, 2, 3]


def test_unread_lines_that_are_gone_are_refused_until_they_are_given_up(run, ids):
    turns = iter([False, True])
    run(rows(1, 2, 3), checkpoint_every=1, stop=turns.__next__)
    with pytest.raises(ValueError, match=f"At least {len(rows(2, 3))} bytes .* unread"):
        run(rows(4), next_file=True)
    run(next_file=True, skip_unread=True)
    assert ids() == [1, 4]


def test_answered_lines_of_a_killed_run_count_as_unread(run, ids):
    run(rows(1))

    def grow_and_crash(summary):
        (crash if summary.lines == 2 else lambda: append(rows(2)))()

    with pytest.raises(Crash):
        run(follow=True, progress=grow_and_crash)
    with pytest.raises(ValueError, match="The last lines"):
        run(rows(3), next_file=True)
    assert ids() == [1, 2]


def test_a_whole_file_between_the_old_one_and_the_new_is_not_skipped(run, ids):
    run(rows(1))
    os.rename("events.jsonl", "events.jsonl.2")
    for name, n in ("events.jsonl.3", 0), ("events.jsonl.1", 2), ("events.jsonl", 3):
        Path(name).write_bytes(rows(n))
    for age, ending in enumerate(["", ".1", ".2", ".3"]):
        os.utime(f"events.jsonl{ending}", (0, 9 - age))
    with pytest.raises(ValueError, match=r"events.jsonl.1' was written between"):
        run(next_file=True)
    options = {"state": "state", "output": "answers.jsonl", "next_file": True}
    for name in "events.jsonl.1", "events.jsonl":
        live.run(name, tracking.LinearClassifier(), **options)
    assert ids() == [1, 2, 3]


@pytest.mark.parametrize("surplus", [b"\0" * 999, b'{"id":2,"ke', b"other\n" * 99])
def test_what_a_crash_left_in_the_output_stays_only_if_it_is_right(run, ids, surplus):
    run(rows(1))
    for more in b"", rows(2):
        with open("answers.jsonl", "ab") as file:
            file.write(surplus)
        append(more)
        run()
    assert ids() == [1, 2]
