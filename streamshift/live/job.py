"""An open state folder: it takes lines from any source, and commits what came of them."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from streamshift import tracking
from streamshift._engine import show
from streamshift.live.cache import ModelCache, SharedModels
from streamshift.live.dispatcher import Dispatcher
from streamshift.live.events import MAX_LINE_BYTES, Event, is_blank, parse, refusal
from streamshift.live.files import Offset, Output, Sink
from streamshift.live.first_lines import FirstLines, WrongFeedError
from streamshift.live.journal import JOURNAL, Journal, Record
from streamshift.live.receipts import Reply
from streamshift.live.sources import JournalSource, LineSource
from streamshift.live.store import DATABASE, LOCK, CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template

DEAD_LETTERS = "dead-letters.jsonl"
_CHECKPOINT_SECONDS = 30
_MAX_JOURNAL_BYTES = 2**26
_BATCH = 256  # the most lines whose answers are written together
_EARLY_LABELS = 10_000
_NAMED_FIELDS = 5


def _ignore(*_: object) -> bool:
    return False


@dataclasses.dataclass(frozen=True)
class Settings:
    """How a job runs, whatever its source. `live.run` says what each means."""

    state: Path
    output: Path | Sink | None = None
    dead_letters: Path | None = None
    checkpoint_every: int = 100_000
    keep_checkpoints: int | None = None
    memory: int = 256
    progress: Callable[[Summary], object] = _ignore
    stop: Callable[[], bool] = _ignore


class Job:
    """Holds the models, the journal and the outputs, from one checkpoint to the next."""

    def __init__(self, store: CheckpointStore, template: Template, settings: Settings) -> None:
        self.store, self.template, self._settings = store, template, settings
        self.progress = saved = store.progress()
        self.summary = Summary._restored(saved.get("summary", {}), template.metric)
        self.journal = Journal(settings.state / JOURNAL, saved.get("journal", 0))
        self.receipts = store.receipts(*saved.get("receipts", ()))
        self.overflow = store.overflow(*saved.get("overflow", ()))
        self.checkpoint_time = time.time()
        memory = settings.memory * 10**6
        self._cache = ModelCache(template, store, self.overflow, self.summary, memory)
        self._models = SharedModels(self._cache) if template.is_shared else self._cache
        self._dispatcher = Dispatcher(
            self._models, self._refuse, self.summary, _EARLY_LABELS, saved.get("early", ())
        )
        self._was_new = not self.summary.lines
        doubts = {"doubts_shape": True, "doubts_task": True}
        self._first_lines = FirstLines(**doubts if self._was_new else saved.get("first_lines", {}))
        self._first_lines.doubts_task &= template.is_guess
        self._outputs: dict[str, Sink] = {}
        self._outcomes: list[dict[str, Any]] = []  # of the record that is under way
        self._request_start: int | None = None  # the number of its first line, if it is a request
        self._letters: list[dict[str, Any]] = []
        self._ignored: set[str] = set()
        self._has_refused = False

    @classmethod
    @contextlib.contextmanager
    def open(
        cls,
        template: Template,
        settings: Settings,
        input_path: Path | None = None,
        *,
        has_outputs: bool = True,
    ) -> Iterator[Job]:
        """Open or make the folder and the outputs, for this process alone."""
        home = settings.state
        places: dict[str, Path | Sink] = {
            "dead_letters": settings.dead_letters or home / DEAD_LETTERS
        }
        places |= {"output": settings.output} if settings.output else {}
        _check_distinct(
            [input_path, home / DATABASE, home / LOCK, home / JOURNAL, *places.values()]
        )
        with contextlib.ExitStack() as stack:
            job = cls(
                stack.enter_context(CheckpointStore.writing(home, template)), template, settings
            )
            stack.callback(job.journal.close)
            try:
                if has_outputs:
                    job._open_outputs(places, stack)
                yield job
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                advice = "The last checkpoint is whole: make room, and run the same command again"
                raise OSError(error.errno, f"{error.strerror}. {advice}.") from error

    @property
    def was_cut_short(self) -> bool:
        """Whether the last run answered lines of a file after its last checkpoint."""
        return not self.journal and any(output.is_ahead for output in self._outputs.values())

    def compile(self) -> None:
        """Spare the first answer and the first explanation that wait."""
        self._models.compile()
        tracking.LinearRegressor().explain_one({})  # which compiles it for all stacks

    def recover(self) -> bool:
        """Take the lines that the last run left in the journal. Tell whether nothing stopped it."""
        return not self.journal or self.work(JournalSource(self.journal))

    def work(self, source: LineSource) -> bool:
        """Take the lines of a source. Tell whether it came to its end without being stopped."""
        settings, unsaved, is_stopped = self._settings, 0, False
        every = settings.checkpoint_every
        self._checkpoint(source)  # claims the outputs before anything is written to them
        settings.progress(self.summary)
        while not source.has_ended:
            if not is_stopped and (is_stopped := bool(settings.stop())):
                source.stop()
                continue
            first_number = source.lines + 1
            records = source.take(min(_BATCH, every - unsaved))
            if not unsaved:
                deadline = time.monotonic() + _CHECKPOINT_SECONDS
            source.reply(self._process(records, first_number))
            unsaved += source.lines + 1 - first_number
            if not records or source.has_ended:
                for output in self._outputs.values():
                    output.cut_surplus()
            is_due = unsaved >= every or (unsaved and time.monotonic() > deadline)
            if is_due or self.journal.size > _MAX_JOURNAL_BYTES:
                self._checkpoint(source)
                unsaved = 0
            settings.progress(self.summary)
        self._checkpoint(source)
        return not is_stopped

    def predict(self, lines: list[bytes], explain: bool) -> Reply:
        """Answer some rows, and change nothing."""
        outcomes = []
        for index, line in enumerate(lines):
            try:
                event = parse(line, 0, self.template.fields, needs_id=False)
                outcomes.append(self._models.peek(event.key).predict(event, explain))
            except (TypeError, ValueError) as error:
                outcomes.append(refusal(line, error) | {"index": index})
        return Reply.of(outcomes)

    def give_up(self, can_start_again: bool) -> str:
        """Leave the folder fit for a mended command or feed, and say how it is left."""
        if self._was_new and (can_start_again or not self.progress["summary"]["lines"]):
            self.journal.delete()
            self.store.clear()
            for output in self._outputs.values():
                output.clear()
            return "Nothing was kept, so start again from the first line."
        # The line may be in the journal, where nobody can mend it.
        self.store.roll_back()
        progress = self.store.progress()
        progress["first_lines"]["doubts_shape"] = False
        self.store.commit(progress)
        return "The next run goes on from the last checkpoint. Another task needs a new folder."

    def commit(self) -> None:
        """Put the outputs on disk, and then commit their lengths with all that led to them."""
        self._cache.save()
        for role, output in self._outputs.items():
            output.sync()
            if isinstance(output, Output):
                self.progress[role] = output.name, output.offset
        if (keep := self._settings.keep_checkpoints) is not None:
            self.progress["keep"] = keep
        if self.progress.get("keep"):
            self.store.history.keep(self.summary)
        if self.progress.get("keep") or keep == 0:
            self.store.history.thin(self.progress["keep"])
        self.progress |= {
            "summary": self.summary._saved(),
            "journal": self.journal.taken,
            "overflow": self.overflow.saved(),
            "receipts": self.receipts.saved(),
            "early": self._dispatcher.saved(),
            "first_lines": dataclasses.asdict(self._first_lines),
        }
        self.store.commit(self.progress)
        self.journal.trim()
        self.checkpoint_time = time.time()

    def _checkpoint(self, source: LineSource) -> None:
        self.progress |= source.progress()
        self.commit()
        source.acknowledge()

    def _open_outputs(self, places: Mapping[str, Path | Sink], stack: contextlib.ExitStack) -> None:
        for role, place in places.items():
            if isinstance(place, Path):
                last = self.progress.get(role)
                name = os.path.relpath(place.resolve(), self._settings.state.resolve())
                place = Output(place, name, last and (last[0], Offset(*last[1])))
            self._outputs[role] = place
        for output in self._outputs.values():  # none is made until all are known to be ours
            stack.enter_context(output)
        self.progress["files"] = [role for role in places if isinstance(places[role], Path)]

    def _process(self, records: list[Record], number: int) -> list[Reply]:
        """Answer and learn some records. Give a reply for each one that is a request."""
        answers, replies = [], []
        for lines, request, progress in records:
            self._request_start = None if request is None else number
            outcomes = self._handle(lines, number)
            if request is not None:
                replies.append(reply := Reply.of(outcomes))
                if request:
                    self.receipts.add(request, lines, reply)
                if reply.errors:
                    outcomes = [each for each in outcomes if "error" not in each]
            if progress:
                self.progress |= progress
            answers += outcomes
            number += len(lines)
        for role, written in ("output", answers), ("dead_letters", self._letters):
            if written and role in self._outputs:
                self._outputs[role].write(written)
        self._letters = []
        self._cache.trim()
        return replies

    def _handle(self, lines: list[bytes], first_number: int) -> list[dict[str, Any]]:
        handle, first, extras = self._dispatcher.handle, self._first_lines, self.template.fields
        outcomes = self._outcomes = []
        for number, line in enumerate(lines, first_number):
            try:
                event = parse(line, number, extras)
                if first.doubts_shape or first.doubts_task:
                    self._check_first(event)
            except ValueError as error:
                if not is_blank(line):
                    self._dead_letter(number, line, error)
                continue
            if answer := handle(event):
                outcomes.append(answer)
            if event.ignored and not self._ignored.issuperset(event.ignored):
                self._mention(event.ignored)
        self.summary.lines += len(lines)
        return outcomes

    def _check_first(self, event: Event) -> None:
        """A client is told of its mistake, and must not stop the server with it."""
        try:
            is_patient = self._request_start is None
            self._first_lines.check_event(event, self.template.model, self.summary, is_patient)
        except WrongFeedError as error:
            if self._request_start is None:
                raise
            raise ValueError(str(error)) from None

    def _refuse(self, event: Event, error: Exception) -> None:
        self._dead_letter(event.number, event.line, error)

    def _dead_letter(self, number: int, line: bytes, error: Exception) -> None:
        if self._request_start is None:
            self._first_lines.check_refusal(number, line, error, self.summary)
        elif number >= self._request_start:
            self._outcomes.append(refusal(line, error) | {"index": number - self._request_start})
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


def _check_distinct(places: list[Path | Sink | None]) -> None:
    seen = set()
    for path in places:
        if isinstance(path, Path):
            if path.resolve() in seen:
                raise ValueError(
                    f"{show(str(path))} cannot be two of the input, the output, the dead letters "
                    "and the state. Choose another path."
                )
            seen.add(path.resolve())
