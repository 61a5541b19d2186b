"""Writes a state folder of the present format: `python -m tests.live.write_folder`.

Run it once for each new format. The folders of earlier formats are never written again.
"""

import shutil
import tempfile
from pathlib import Path

from streamshift import live, tracking
from streamshift.live.template import FORMAT
from tests.live.feeds import as_text, events

FOLDERS = Path(__file__).with_name("folders")


def resume(folder):
    template, output = tracking.LinearClassifier(max_pending=3), folder / "answers.jsonl"
    return live.run(folder / "events.jsonl", template, state=folder / "state", output=output)


def write(folder):
    """Leave a checkpoint in the middle of the events, and what going on from it gives."""
    folder.mkdir(parents=True)
    text = as_text(events(120), bad_every=25)
    (folder / "events.jsonl").write_bytes(text[: text.index(b"\n", len(text) // 2) + 1])
    resume(folder)
    (folder / "state" / "lock").unlink()
    (folder / "events.jsonl").write_bytes(text)
    with tempfile.TemporaryDirectory() as scratch:
        resume(copy := shutil.copytree(folder, Path(scratch, "copy")))
        shutil.copy(copy / "answers.jsonl", folder / "expected.jsonl")


if __name__ == "__main__":
    write(FOLDERS / f"format-{FORMAT}")
