import os
import sys

import pytest

from streamshift import live, tracking
from tests.live.feeds import read


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a linear model over events.jsonl, after writing it. It gives the summary."""
    monkeypatch.chdir(tmp_path)

    def run(text=None, template=None, **options):
        if text is not None:
            (tmp_path / "events.jsonl").write_bytes(text)
        options = {"state": "state", "output": "answers.jsonl"} | options
        return live.run("events.jsonl", template or tracking.LinearClassifier(), **options)

    return run


@pytest.fixture
def pipe(tmp_path, monkeypatch):
    """Put a pipe on standard input, and give the end to write to."""
    monkeypatch.chdir(tmp_path)
    ends = os.pipe()
    with open(ends[0], "rb") as reader, open(ends[1], "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        yield writer


@pytest.fixture
def answers(tmp_path):
    return lambda: read(tmp_path / "answers.jsonl")


@pytest.fixture
def letters(tmp_path):
    return lambda: read(tmp_path / "state" / "dead-letters.jsonl")
