"""`streamshift run`, in real processes where signals, pipes and limits are at stake."""

import contextlib
import io
import json
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import streamshift
from streamshift import live, tracking
from tests.live.feeds import as_text, events, plain_loop, read

COMMAND = ["run", "events.jsonl", "--state", "state", "--model", "linear.ssm"]
OUTPUT = ["--output", "answers.jsonl"]
WRITTEN = "answers.jsonl", "state/dead-letters.jsonl"


@pytest.fixture
def unbroken(run):
    """Lay out a feed and a template, and give what a run writes that nothing disturbs."""
    streamshift.save(tracking.LinearClassifier(max_pending=8), "linear.ssm")
    Path("events.jsonl").write_bytes(as_text(events(4000), 20))
    run(*COMMAND, "--state", "whole", "--output", "whole.jsonl")
    return [Path(name).read_bytes() for name in ("whole.jsonl", "whole/dead-letters.jsonl")]


def written():
    return [Path(name).read_bytes() for name in WRITTEN]


@contextlib.contextmanager
def started(*words, **options):
    command = [sys.executable, "-m", "streamshift", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for_answers(child, size):
    answers = Path("answers.jsonl")
    while not (answers.exists() and answers.stat().st_size >= size):
        assert child.poll() is None, child.stderr.read()
        time.sleep(0.002)


def test_kills_at_random_moments_change_no_byte(run, unbroken):
    chance, flags = random.Random(0), [*OUTPUT, "--checkpoint-every", "300", "--memory", "0"]
    for share in 0, 0.2, 0.5, 0.7:
        with started(*COMMAND, *flags, "--follow") as child:
            wait_for_answers(child, share * len(unbroken[0]))
            time.sleep(0.05 * chance.random())
        assert child.returncode == -signal.SIGKILL
    assert run(*COMMAND, *flags).exit_code == 0
    assert written() == unbroken


def test_sigterm_checkpoints_and_a_second_process_is_refused(run, unbroken):
    with started(*COMMAND, *OUTPUT, "--follow") as child:
        wait_for_answers(child, len(unbroken[0]))
        second = run(*COMMAND, *OUTPUT)
        child.terminate()
        assert (child.wait(), b"Stopped at a checkpoint" in child.stderr.read()) == (0, True)
    assert (second.exit_code, "Another process" in second.stderr) == (1, True)
    assert run(*COMMAND).stdout == ""
    assert written() == unbroken


def test_a_pipe_gets_each_answer_at_once_and_ctrl_c_keeps_its_pending_events(run):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with started("run", "-", *COMMAND[2:], **pipes) as child:
        for number in range(3):
            child.stdin.write(b'{"id": %d, "x": {"a": 1}}\n' % number)
            assert json.loads(child.stdout.readline())["id"] == number
        child.send_signal(signal.SIGINT)
        assert child.wait() == 0
    Path("events.jsonl").write_text('{"id": 2, "y": "late"}')
    assert "2 pending labels" in run(*COMMAND).stderr
    assert live.read_model("state").classes == ["late"]


@pytest.mark.skipif(sys.platform != "linux", reason="it caps a running process")
def test_a_line_far_longer_than_the_memory_that_is_left_is_a_dead_letter(run):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started("run", "-", *COMMAND[2:], **pipes) as child:
        print('{"id": 1, "x": {}}', file=(stdin := io.TextIOWrapper(child.stdin)), flush=True)
        child.stdout.readline()
        pages = int(Path(f"/proc/{child.pid}/statm").read_text().split()[0])
        cap = pages * resource.getpagesize() + 2**25
        resource.prlimit(child.pid, resource.RLIMIT_AS, (cap, cap))
        with stdin:
            stdin.writelines([*["[" * 2**20] * 256, '\n{"id": 2, "x": {}}\n'])
        assert (json.loads(child.stdout.read())["id"], child.wait()) == (2, 0)
    (letter,) = read(Path(WRITTEN[1]))
    assert (letter["line"], "1 MiB" in letter["reason"]) == (2, True)


@pytest.mark.parametrize(("room", "every"), [(200_000, "1000"), (300_000, "50")])
def test_a_full_disk_leaves_the_last_checkpoint_whole(run, unbroken, room, every):
    """With many checkpoints the database fills up first, and with few the output."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with started(*COMMAND, *OUTPUT, "--checkpoint-every", every, preexec_fn=limit) as child:
        message = child.stderr.read().decode()
        assert (child.wait(), "Traceback" in message) == (1, False)
    assert "last checkpoint is whole" in message
    assert ("state folder" in message) == (every == "50")
    assert "Going on from the checkpoint" in run(*COMMAND, *OUTPUT).stderr
    assert written() == unbroken


def test_the_default_model_answers_on_stdout_and_sums_up_on_stderr(run):
    records = events(60, keys=["a", "b"])
    Path("events.jsonl").write_bytes(as_text(records) + b"\x1b[2J\n")
    result = run(*COMMAND[:4])
    expected, _ = plain_loop(tracking.TrackingClassifier(), records)
    assert list(map(json.loads, result.stdout.splitlines())) == expected
    for part in "events/s", "rolling accuracy 0.", "2 keys", "60 answers", "1 dead letter in state":
        assert part in result.stderr
    assert read(Path(WRITTEN[1]))[0]["line"] == len(records) + 1


def test_flags_choose_the_default_template(run):
    Path("events.jsonl").touch()
    flags = ["--task", "regression", "--max-pending", 9, "--seed", 3]
    assert "rolling mae none yet" in run(*COMMAND[:4], *flags).stderr
    live.run("events.jsonl", tracking.TrackingRegressor(max_pending=9, seed=3), state="state")


def test_warnings_neither_flood_nor_drive_the_terminal(run):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    rows = [{"id": 0, "key": k, "x": {"\x1b": f"{k}.{n}"}} for k in range(25) for n in range(32)]
    hostile = "\x1b]0;title\x07\x9b2J\u202e"
    first = [{"id": hostile, "y": 1}, {"id": hostile, "x": {}, "y": hostile, hostile: 1}]
    Path("events.jsonl").write_bytes(as_text(first + rows))
    result = run(*COMMAND)
    assert result.stderr.count("Warning") == 20
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "events.jsonl"], "not a model file"),
        (["--model", "absent"], "No such file"),
        (["--task", "regression"], "not for regression"),
        (["--seed", 1], "its own settings"),
        (["--output", "absent/answers.jsonl"], "No such file"),
    ],
)
def test_a_mistake_gets_a_sentence(run, flags, message):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    Path("events.jsonl").touch()
    result = run(*COMMAND, *flags)
    assert (result.exit_code, message in result.stderr) == (1, True)
