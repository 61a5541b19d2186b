"""`streamshift run`, in real processes where signals, pipes and limits are at stake."""

import contextlib
import gzip
import io
import itertools
import json
import random
import re
import resource
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import pytest

import streamshift
from streamshift import active, adapt, live, semi, tracking
from streamshift.live.events import to_lines
from tests.live.feeds import as_text, events, plain_loop, read, written
from tests.live.test_difference import site, trained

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


def test_after_kills_on_a_pipe_each_answered_line_is_learnt_once_and_keeps_its_answer(run):
    streamshift.save(template := tracking.LinearClassifier(), "linear.ssm")
    records, flags = events(3000), ["-", *COMMAND[2:], *OUTPUT, "--checkpoint-every", "1700"]
    expected, _ = plain_loop(template, records)
    answered = [number for number, record in enumerate(records, 1) if "x" in record]
    for first, last in itertools.pairwise([0, answered[999], answered[1999]]):
        with started("run", *flags, stdin=subprocess.PIPE, bufsize=0) as child:
            child.stdin.write(as_text(records[first:last]))
            wait_for_answers(child, len(to_lines(expected[: answered.index(last) + 1])))
        assert child.returncode == -signal.SIGKILL
    Path("events.jsonl").write_bytes(as_text(records[last:]))
    assert run(*COMMAND, *OUTPUT).exit_code == 0
    assert read(Path("answers.jsonl")) == expected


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
    flags = ["--task", "regression", "--max-pending", 9, "--seed", 3, "--effort", "Fast"]
    assert "rolling mae none yet" in run(*COMMAND[:4], *flags).stderr
    template = tracking.TrackingRegressor(effort="fast", max_pending=9, seed=3)
    live.run("events.jsonl", template, state="state")
    assert "effort='fast'" in run(*COMMAND[:4], *flags[:-2]).stderr


def labeled(labels, field="y"):
    return as_text({"id": n, "x": {"a": n}, field: y} for n, y in enumerate(labels))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (labeled("ab", "label"), "Line 1 has the field 'label'"),
        (labeled("ab", "Target"), "Line 1 has the field 'Target'"),
        (labeled("ab", "Y"), "Line 1 has the field 'Y'"),
        (
            b'{"id": 1, "x": {}}\n' * 300 + b'{"id": 1, "fraud": true}\n',
            "301 has the field 'fraud'",
        ),
        (b'{"id": 1, "features": {"a": 1}, "y": 1}\n', 'Name that field "x"'),
        (as_text({"id": n, "a": 1, "y": 1} for n in range(100)), 'an object in "x"'),
        (b'{"x": {}}\n' * 100, '"id" must be'),
        (labeled([12.0, 9.99]), "9.99 on line 2 is a fraction. Add --task regression"),
        (labeled(range(100, 9000, 100)), "one of 51 different numbers"),
        (labeled(f"${n}.50" for n in range(99)), "one of 51 different numbers"),
        (b"Parcels\nid,km,y\n1,40,late\n", "CSV, to judge by line 2"),
        (b"\xef\xbb\xbfid;km\r\n", "CSV"),
        (b"id\tkm\n", "CSV"),
        (b'[{"id": 1, "x": {}}]', "one JSON array"),
        (json.dumps({"id": 1, "x": {}}, indent=2).encode(), "several lines"),
        (labeled("ab").replace(b"\n", b"\r"), "CR alone"),
        (gzip.compress(labeled("ab"), mtime=0), "compressed"),
        (labeled("ab").decode().encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_new_folder_stops_at_a_feed_that_is_not_what_it_expects(run, text, message):
    Path("events.jsonl").write_bytes(text)
    for _ in range(2):
        result = run(*COMMAND[:4], *OUTPUT, "--checkpoint-every", 250)
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    Path("events.jsonl").write_bytes(labeled([1.5, 2.5]))
    assert run(*COMMAND[:4], *OUTPUT, "--task", "regression").exit_code == 0
    assert (len(read(Path("answers.jsonl"))), written()[1]) == (2, b"")


@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        ([0.5, 1.5], ["--task", "classification"]),
        (range(60), ["--task", "classification"]),
        ([*range(10)] * 101 + [0.5], []),
        (["1.0", "1.1"], []),
        ([*"abcdefghijk", 0.5], []),
    ],
)
def test_a_task_that_was_given_or_borne_out_is_believed(run, labels, flags):
    Path("events.jsonl").write_bytes(labeled(labels) + b"a,b\n" + labeled("z", "label"))
    result = run(*COMMAND[:4], *flags)
    assert (result.exit_code, "1 dead letter" in result.stderr) == (0, True)
    assert set(live.read_model("state").classes) == set(labels)


def run_trained(run, learnt, x, y):
    model = tracking.LinearClassifier()
    for label in learnt:
        model.learn_one({"km": 40, "Weight kg": 2, "sent.weekday": 1, "sent.hour": 0}, label)
    streamshift.save(model, "linear.ssm")
    later = {"id": 2, "x": {"other": 1}}
    Path("events.jsonl").write_bytes(as_text([{"id": 1, "x": x}, {"id": 1, "y": y}, later]))
    return run(*COMMAND)


@pytest.mark.parametrize(
    ("learnt", "y"), [(["late", "lost"], True), ([0, 1], "1"), ([True, False], "yes")]
)
def test_a_new_folder_stops_at_a_label_of_another_kind_than_its_templates(run, learnt, y):
    result = run_trained(run, learnt, {"km": 4}, y)
    assert result.exit_code == 1
    assert f"{y!r} is not like the model's classes" in result.stderr


@pytest.mark.parametrize(
    ("x", "warning"),
    [
        ({"heat": 96}, "knows none of the features, such as 'heat'"),
        ({"km": 4, "weight_kg": 2}, "'weight_kg' as 'Weight kg'"),
        ({"km": 4, "new": 1}, ""),
        ({"sent": "2024-05-01"}, ""),
    ],
)
def test_a_first_row_that_the_template_cannot_see_is_named_and_answered(run, x, warning):
    stderr = run_trained(run, ["late", "lost"], x, "early").stderr
    assert "2 answers, 1 late label" in stderr
    assert (stderr.count("may not fit"), warning in stderr) == (bool(warning), True)


def test_a_folder_with_checkpoints_keeps_them_when_its_first_label_is_wrong(run):
    Path("events.jsonl").write_bytes(rows := b'{"id": 1, "x": {}}\n')
    run(*COMMAND[:4], *OUTPUT)
    Path("events.jsonl").write_bytes(rows + b'{"id": 1, "label": 1}\n{"id": 1, "y": 0.5}\n')
    for message in "field 'label'", "--task":
        result = run(*COMMAND[:4], *OUTPUT)
        assert (result.exit_code, message in result.stderr) == (1, True)
    assert "1 late label" in run(*COMMAND[:4], *OUTPUT, "--task", "classification").stderr


def test_the_status_of_a_sampler_is_an_estimate_with_its_interval(run):
    streamshift.save(active.BudgetSampler(tracking.LinearClassifier(), budget=0.3), "linear.ssm")
    Path("events.jsonl").write_bytes(as_text(events(500, keys=["a"])))
    assert re.search(r"estimated accuracy 0\.\d+ \(95 %: 0\.\d+ to 0\.\d+\)", run(*COMMAND).stderr)


def test_a_budget_asks_for_few_labels_and_the_status_says_whether_they_helped(run):
    model = semi.SelfTraining(adapt.ImportanceWeighted(tracking.LinearClassifier()))
    streamshift.save(trained(model), "linear.ssm")
    Path("events.jsonl").write_bytes(as_text(site(1000, 1)))
    result = run(*COMMAND, "--budget", 0.1)
    asked = sum(json.loads(line)["ask"] for line in result.stdout.splitlines())
    assert 100 < asked <= 110
    assert isinstance(live.read_model("state").model, adapt.AsTarget)
    assert re.search(
        rf"accuracy \+0\.\d+ against the frozen template, {asked} labels asked for, "
        r"overlap \d\.\d\d, self-training is (not )?guessing, 1 key",
        result.stderr,
    )


def test_warnings_neither_flood_nor_drive_the_terminal(run, monkeypatch):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    rows = [{"id": 0, "x": {"\x1b": 1}, "y": 1}] * 25
    learn = tracking.LinearClassifier.learn_one

    def learn_and_warn(model, x, *rest, **keywords):
        warnings.warn(f"{next(count)} {list(x)[:1]}", stacklevel=1)
        learn(model, x, *rest, **keywords)

    count = itertools.count()
    monkeypatch.setattr(tracking.LinearClassifier, "learn_one", learn_and_warn)
    hostile = "\x1b]0;title\x07\x9b2J\u202e"
    first = [{"id": hostile, "y": [hostile]}, {"id": hostile, "x": {}, "y": hostile, hostile: 1}]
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
        (["--budget", 2], "like 0.02, not 2"),
        (["--effort", "fast"], "Leave out --effort"),
        (["--output", "absent/answers.jsonl"], "No such file"),
    ],
)
def test_a_mistake_gets_a_sentence(run, flags, message):
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    Path("events.jsonl").touch()
    result = run(*COMMAND, *flags)
    assert (result.exit_code, message in result.stderr) == (1, True)
