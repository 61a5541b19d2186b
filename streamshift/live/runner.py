"""Runs the keyed step over lines of JSON, and commits its progress as it goes."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamshift._engine import check_flag, check_integer, show
from streamshift.live.cache import ModelCache
from streamshift.live.events import MAX_LINE_BYTES, parse, to_lines
from streamshift.live.files import Input, Offset, Output
from streamshift.live.store import DATABASE, LOCK, CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template

DEAD_LETTERS = "dead-letters.jsonl"
_CHECKPOINT_SECONDS = 30
_BATCH = 256  # the most lines whose answers are written together
_NAMED_FIELDS = 5

Place = str | os.PathLike[str]


def run(
    source: Place,
    template: Any,
    *,
    state: Place,
    output: Place | None = None,
    dead_letters: Place | None = None,
    checkpoint_every: int = 100_000,
    follow: bool = False,
    next_file: bool = False,
    memory: int = 256,
    progress: Callable[[Summary], None] | None = None,
    stop: Callable[[], bool] | None = None,
) -> Summary:
    """Answer and learn a feed of events, from where the last run on this state folder ended.

    Parameters
    ----------
    source
        A file of JSON Lines, or "-" for standard input.
    template
        A stack of streamshift's estimators, trained or not. Each key starts from a copy.
    state
        The folder of the checkpoints. It is made if need be.
    output
        The file of answers. Without one they go to standard output.
    dead_letters
        The file of refused lines, by default `dead-letters.jsonl` in the state folder.
    checkpoint_every
        The most lines between two checkpoints. No line waits over 30 seconds for one.
    follow
        Whether to wait at the end of the file for more.
    next_file
        Whether a file that is not the last run's is read from its start, and not refused.
    memory
        The megabytes of models to keep in memory. Idle keys beyond that wait on disk.
    progress
        Is given the counts at the start, and then often.
    stop
        Is asked often. When it gives True, the run checkpoints and returns.

    Examples
    --------
    >>> import contextlib, pathlib, tempfile
    >>> from streamshift import live, tracking
    >>> line = '{"id": 1, "key": "pump 4", "x": {"heat": 96}, "y": "trips"}\\n'
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     _ = pathlib.Path("events").write_text(line)
    ...     summary = live.run("events", tracking.LinearClassifier(), state="state", output="out")
    ...     print(pathlib.Path("out").read_text(), end="")
    {"id":1,"key":"pump 4","prediction":null,"probabilities":{}}

    """
    check_integer("checkpoint_every", checkpoint_every, 1)
    check_integer("memory", memory)
    check_flag("next_file", next_file)
    model, home = Template(template), Path(state)
    path = None if source == "-" else Path(source)
    paths = {"dead_letters": Path(dead_letters or home / DEAD_LETTERS)}
    paths |= {"output": Path(output)} if output else {}
    _check_distinct([path, home / DATABASE, home / LOCK, *paths.values()])
    with contextlib.ExitStack() as stack:
        file = open(path or sys.stdin.fileno(), "rb", buffering=0, closefd=bool(path))  # noqa: SIM115
        feed = Input(stack.enter_context(file), path, check_flag("follow", follow))
        store = stack.enter_context(CheckpointStore.writing(home, model))
        job = _Job(feed, store, model, memory)
        if not job.resume() and not next_file:
            raise ValueError(
                f"{show(str(path))} does not start with the lines that this state folder has read. "
                "Put the old file back or, if this one comes after it, add --next-file."
            )
        try:
            job.open_outputs(paths, home, stack)
            job.work(checkpoint_every, progress or (lambda _: None), stop or (lambda: False))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            advice = "The last checkpoint is whole: make room, and run the same command again"
            raise OSError(error.errno, f"{error.strerror}. {advice}.") from error
    if feed.is_replaced:
        raise ValueError(
            f"{show(str(path))} was moved, cut or replaced while it was followed. All that was "
            "read is checkpointed. To go on with the new file, start again with --next-file."
        )
    return job.summary


class _Job:
    def __init__(
        self, feed: Input, store: CheckpointStore, template: Template, memory: int
    ) -> None:
        self._feed, self._store = feed, store
        self._progress = store.progress()
        self._feed_name = "file" if feed.is_file else "pipe"
        self.summary = Summary(**self._progress.get("summary", {}))
        self.summary.metric = "mae" if template.regresses else "accuracy"
        self._cache = ModelCache(template, store, self.summary, memory * 10**6)
        self._outputs: dict[str, Output] = {}
        self._ignored: set[str] = set()
        self._has_refused = False

    def resume(self) -> bool:
        return self._feed.resume(Offset(*self._progress.get(self._feed_name, ())))

    def open_outputs(self, paths: dict[str, Path], home: Path, stack: contextlib.ExitStack) -> None:
        for role, path in paths.items():
            last = self._progress.get(role)
            name = os.path.relpath(path.resolve(), home.resolve())
            self._outputs[role] = Output(path, name, last and (last[0], Offset(*last[1])))
        for output in self._outputs.values():  # none is cut until all are known to be ours
            stack.enter_context(output)

    def work(
        self, every: int, progress: Callable[[Summary], None], stop: Callable[[], bool]
    ) -> None:
        feed, unsaved = self._feed, 0
        self._checkpoint()  # claims the outputs before anything is written to them
        progress(self.summary)
        while not (feed.has_ended or feed.is_replaced or (feed.can_stop and stop())):
            first_number = feed.mark.lines + 1
            lines = feed.take(min(_BATCH, every - unsaved))
            if not unsaved:
                deadline = time.monotonic() + _CHECKPOINT_SECONDS
            self._process(lines, first_number)
            unsaved += len(lines)
            if unsaved == every or (unsaved and time.monotonic() > deadline):
                self._checkpoint()
                unsaved = 0
            progress(self.summary)
        self._checkpoint()

    def _process(self, lines: list[bytes], first_number: int) -> None:
        answers, letters = [], []
        learner_of, summary = self._cache.get, self.summary
        for number, line in enumerate(lines, first_number):
            try:
                event = parse(line)
            except ValueError as error:
                if len(line) > MAX_LINE_BYTES or line.removeprefix(b"\xef\xbb\xbf").strip():
                    letters.append(self._dead_letter(number, line, error))
                continue
            learner = learner_of(event.key)  # a damaged state is no fault of the line
            try:
                if answer := learner.handle(event, summary):
                    answers.append(answer)
            except (TypeError, ValueError) as error:
                letters.append(self._dead_letter(number, line, error))
            if event.ignored and not self._ignored.issuperset(event.ignored):
                self._mention(event.ignored)
        summary.lines += len(lines)
        self._write("output", answers)
        self._write("dead_letters", letters)
        self._cache.trim()

    def _dead_letter(self, number: int, line: bytes, error: Exception) -> dict[str, Any]:
        self.summary.dead_letters += 1
        if not self._has_refused:
            self._has_refused = True
            warnings.warn(f"Line {number:,} is this run's first dead letter. {error}", stacklevel=1)
        kept = line[:1000] if len(line) > MAX_LINE_BYTES else line.rstrip(b"\r")
        text = kept.decode(errors="backslashreplace")
        return {"line": number, "reason": str(error), "text": text}

    def _mention(self, fields: tuple[str, ...]) -> None:
        for field in fields:
            if field not in self._ignored and len(self._ignored) < _NAMED_FIELDS:
                self._ignored.add(field)
                problem = f'The field {show(field)} is ignored: features go in "x", a label in "y".'
                warnings.warn(problem, stacklevel=1)

    def _write(self, role: str, records: list[dict[str, Any]]) -> None:
        if records and role in self._outputs:
            self._outputs[role].write(to_lines(records), len(records))
        elif records:
            sys.stdout.buffer.write(to_lines(records))
            sys.stdout.buffer.flush()

    def _checkpoint(self) -> None:
        """Put the outputs on disk, and then commit their lengths with all that led to them."""
        self._cache.save()
        for role, output in self._outputs.items():
            output.sync()
            self._progress[role] = output.name, output.mark
        summary = {f.name: getattr(self.summary, f.name) for f in dataclasses.fields(Summary)}
        self._progress["summary"] = summary | {"_scores": list(self.summary._scores)}
        self._progress[self._feed_name] = self._feed.mark
        self._store.commit(self._progress)


def _check_distinct(paths: list[Path | None]) -> None:
    seen = set()
    for path in filter(None, paths):
        if path.resolve() in seen:
            raise ValueError(
                f"{show(str(path))} cannot be two of the input, the output, the dead letters and "
                "the state. Choose another path."
            )
        seen.add(path.resolve())
