"""An open state folder: it takes lines from any source, and commits what came of them."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamshift._engine import show
from streamshift.live.cache import ModelCache
from streamshift.live.dispatcher import Dispatcher
from streamshift.live.events import (
    EPISODIC_FIELDS,
    MAX_LINE_BYTES,
    Event,
    is_blank,
    parse,
    to_lines,
)
from streamshift.live.files import Offset, Output
from streamshift.live.first_lines import FirstLines
from streamshift.live.journal import JOURNAL, Journal
from streamshift.live.sources import LineSource
from streamshift.live.store import CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template

_CHECKPOINT_SECONDS = 30
_MAX_JOURNAL_BYTES = 2**26
_BATCH = 256  # the most lines whose answers are written together
_EARLY_LABELS = 10_000
_NAMED_FIELDS = 5


class Job:
    """Holds the models, the journal and the outputs, from one checkpoint to the next."""

    def __init__(self, home: Path, store: CheckpointStore, template: Template, memory: int) -> None:
        self._home, self._store = home, store
        self.progress = saved = store.progress()
        self.summary = Summary(**saved.get("summary", {}))
        self.summary.metric = "mae" if template.regresses else "accuracy"
        if template.is_episodic:
            self.summary.metric = ""
        self.journal = Journal(home / JOURNAL, saved.get("journal", 0))
        self._overflow = store.overflow(*saved.get("overflow", ()))
        self._cache = cache = ModelCache(template, store, self._overflow, self.summary, memory)
        early = saved.get("early", ())
        self._dispatcher = Dispatcher(
            cache.get, cache.find, self._refuse, self.summary, _EARLY_LABELS, early
        )
        self._was_new = not self.summary.lines
        doubts = {"doubts_shape": True, "doubts_task": True}
        self._first_lines = FirstLines(**doubts if self._was_new else saved.get("first_lines", {}))
        self._first_lines.doubts_task &= template.is_guess
        self._outputs: dict[str, Output] = {}
        self._letters: list[dict[str, Any]] = []
        self._ignored: set[str] = set(EPISODIC_FIELDS if template.is_episodic else ())
        self._has_refused = False

    def open_outputs(self, paths: dict[str, Path], stack: contextlib.ExitStack) -> None:
        for role, path in paths.items():
            last = self.progress.get(role)
            name = os.path.relpath(path.resolve(), self._home.resolve())
            self._outputs[role] = Output(path, name, last and (last[0], Offset(*last[1])))
        for output in self._outputs.values():  # none is made until all are known to be ours
            stack.enter_context(output)

    @property
    def was_cut_short(self) -> bool:
        """Whether the last run answered lines of a file after its last checkpoint."""
        return not self.journal and any(output.is_ahead for output in self._outputs.values())

    def work(
        self,
        source: LineSource,
        every: int,
        progress: Callable[[Summary], object],
        stop: Callable[[], bool],
    ) -> bool:
        """Take the lines of a source. Tell whether it came to its end without being stopped."""
        unsaved, is_stopped = 0, False
        self._checkpoint(source)  # claims the outputs before anything is written to them
        progress(self.summary)
        while not source.has_ended:
            if not is_stopped and (is_stopped := bool(stop())):
                source.stop()
                continue
            first_number = source.lines + 1
            lines = source.take(min(_BATCH, every - unsaved))
            if not unsaved:
                deadline = time.monotonic() + _CHECKPOINT_SECONDS
            self._process(lines, first_number)
            unsaved += len(lines)
            if not lines or source.has_ended:
                for output in self._outputs.values():
                    output.cut_surplus()
            is_due = unsaved == every or (unsaved and time.monotonic() > deadline)
            if is_due or self.journal.size > _MAX_JOURNAL_BYTES:
                self._checkpoint(source)
                unsaved = 0
            progress(self.summary)
        self._checkpoint(source)
        return not is_stopped

    def give_up(self, can_start_again: bool) -> str:
        """Leave the folder fit for a mended command or feed, and say how it is left."""
        if self._was_new and (can_start_again or not self.progress["summary"]["lines"]):
            self.journal.delete()
            self._store.clear()
            for output in self._outputs.values():
                output.cut(Offset())
            return "Nothing was kept, so start again from the first line."
        # The line may be in the journal, where nobody can mend it.
        self._store.roll_back()
        self.progress["first_lines"]["doubts_shape"] = False
        self._store.commit(self.progress)
        return "The next run goes on from the last checkpoint. Another task needs a new folder."

    def _process(self, lines: list[bytes], first_number: int) -> None:
        answers, handle, first = [], self._dispatcher.handle, self._first_lines
        for number, line in enumerate(lines, first_number):
            try:
                event = parse(line, number)
            except ValueError as error:
                if not is_blank(line):
                    self._dead_letter(number, line, error)
                continue
            if first.doubts_shape or first.doubts_task:
                first.check_event(event, self.summary)
            if answer := handle(event):
                answers.append(answer)
            if event.ignored and not self._ignored.issuperset(event.ignored):
                self._mention(event.ignored)
        self.summary.lines += len(lines)
        self._write("output", answers)
        self._write("dead_letters", self._letters)
        self._letters = []
        self._cache.trim()

    def _refuse(self, event: Event, error: Exception) -> None:
        self._dead_letter(event.number, event.line, error)

    def _dead_letter(self, number: int, line: bytes, error: Exception) -> None:
        self._first_lines.check_refusal(number, line, error, self.summary)
        self.summary.dead_letters += 1
        if not self._has_refused:
            self._has_refused = True
            warnings.warn(f"Line {number:,} is this run's first dead letter. {error}", stacklevel=1)
        kept = line[:1000] if len(line) > MAX_LINE_BYTES else line.rstrip(b"\r")
        text = kept.decode(errors="backslashreplace")
        self._letters.append({"line": number, "reason": str(error), "text": text})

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

    def _checkpoint(self, source: LineSource) -> None:
        """Put the outputs on disk, and then commit their lengths with all that led to them."""
        self._cache.save()
        for role, output in self._outputs.items():
            output.sync()
            self.progress[role] = output.name, output.offset
        summary = {f.name: getattr(self.summary, f.name) for f in dataclasses.fields(Summary)}
        self.progress |= source.progress() | {
            "summary": summary | {"_scores": list(self.summary._scores)},
            "journal": self.journal.taken,
            "overflow": self._overflow.saved(),
            "early": self._dispatcher.saved(),
            "first_lines": dataclasses.asdict(self._first_lines),
        }
        self._store.commit(self.progress)
        self.journal.trim()
