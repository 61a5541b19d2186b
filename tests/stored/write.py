"""Stores grown models with pending events: `python -m tests.stored.write tests/stored/format-N`.

Beside each goes what it answered next. A file that exists is never written again.
"""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import streamshift
from streamshift import live
from tests.live.feeds import as_text, read
from tests.stored.cases import KEYED, LATER, MODELS, PICKLES, feed, length, play

KEYED_ROWS = 100
COMMANDS = {
    "tracking-classifier": [],
    "tracking-regressor": ["--task", "regression", "--seed", "3"],
    "source-free": ["--model", "template.ssm"],
}


def expect(path, answers):
    rounded = json.loads(json.dumps(answers), parse_float=lambda text: float(f"{float(text):.9g}"))
    path.with_suffix(".json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


def write_model(name, path):
    play(model := MODELS[name](), 0, length(name))
    streamshift.save(model, path)
    expect(path, play(model, length(name), length(name) + LATER))


def write_pickle(name, path):
    play(model := PICKLES[name](), 0, length(name))
    path.write_bytes(gzip.compress(pickle.dumps(model), mtime=0))
    expect(path, play(model, length(name), length(name) + LATER))


def write_state(name, path):
    step = live.KeyedStep(template := KEYED[name]())
    state, _ = step(None, feed(template, 0, KEYED_ROWS))
    path.write_bytes(state)
    path.with_suffix(".step").write_bytes(gzip.compress(pickle.dumps(step), mtime=0))
    expect(path, step(state, feed(template, KEYED_ROWS, KEYED_ROWS + LATER))[1])


def resume(name, folder):
    command = ["run", "events.jsonl", "--state", "state", "--output", "answers.jsonl"]
    python = [sys.executable, "-m", "streamshift"]
    subprocess.run([*python, *command, *COMMANDS[name]], cwd=folder, check=True)
    return read(folder / "answers.jsonl")


def write_folder(name, folder):
    """Leave a checkpoint of two keys. A third key comes only after it."""
    folder.mkdir()
    template = MODELS[name]()
    if "--model" in COMMANDS[name]:
        streamshift.save(template, folder / "template.ssm")
    before = [event | {"key": key} for event in feed(template, 0, 30) for key in "ab"]
    after = [event | {"key": key} for event in feed(template, 30, 45) for key in "abc"]
    (folder / "events.jsonl").write_bytes(as_text(before))
    given = len(resume(name, folder))
    (folder / "state" / "lock").unlink()
    with open(folder / "events.jsonl", "ab") as file:
        file.write(as_text(after))
    with tempfile.TemporaryDirectory() as scratch:
        expect(folder, resume(name, shutil.copytree(folder, Path(scratch, "copy")))[given:])


if __name__ == "__main__":
    for kind, names, write in [
        ("models/{}.ssm", MODELS, write_model),
        ("pickles/{}.gz", PICKLES, write_pickle),
        ("states/{}.state", KEYED, write_state),
        ("folders/{}", COMMANDS, write_folder),
    ]:
        for name in names:
            if not (path := Path(sys.argv[1], kind.format(name))).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write(name, path)
