"""Runs the keyed step over lines of JSON, and commits its progress as it goes."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from streamshift._engine import check_flag, check_integer, show
from streamshift.live.files import Offset
from streamshift.live.first_lines import WrongFeedError
from streamshift.live.job import Job
from streamshift.live.journal import JOURNAL
from streamshift.live.rotation import LastFile
from streamshift.live.sources import FileSource, LineSource, PipeSource
from streamshift.live.store import DATABASE, LOCK, CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template

DEAD_LETTERS = "dead-letters.jsonl"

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
    skip_unread: bool = False,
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
        Whether a file that is not the last run's is read from its start, and not refused. The rest
        of the old file is read first.
    skip_unread
        Whether `next_file` goes on even though some lines before that file cannot be read.
    memory
        The megabytes of models and pending events to keep in memory. The rest wait on disk.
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
    for name, flag in ("follow", follow), ("next_file", next_file), ("skip_unread", skip_unread):
        check_flag(name, flag)
    frozen, home = template if isinstance(template, Template) else Template(template), Path(state)
    path = None if source == "-" else Path(source)
    paths = {"dead_letters": Path(dead_letters or home / DEAD_LETTERS)}
    paths |= {"output": Path(output)} if output else {}
    _check_distinct([path, home / DATABASE, home / LOCK, home / JOURNAL, *paths.values()])
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(open(path or sys.stdin.fileno(), "rb", 0, closefd=bool(path)))
        store = stack.enter_context(CheckpointStore.writing(home, frozen))
        job = Job(home, store, frozen, memory * 10**6)
        stack.callback(job.journal.close)
        is_file = path is not None and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        try:
            job.open_outputs(paths, stack)
            if path and is_file:
                sources, offset = _before(file, path, job, stack, next_file, skip_unread)
                sources.append(FileSource(file, path, offset, follow=follow))
            else:
                sources = [PipeSource(job.journal, file, job.progress)]
            for each in sources:
                if not job.work(each, checkpoint_every, progress or _ignore, stop or _ignore):
                    break
        except WrongFeedError as error:
            raise ValueError(f"{error} {job.give_up(is_file and not follow)}") from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            advice = "The last checkpoint is whole: make room, and run the same command again"
            raise OSError(error.errno, f"{error.strerror}. {advice}.") from error
    if isinstance(sources[-1], FileSource) and sources[-1].is_replaced:
        raise ValueError(
            f"{show(str(path))} was moved, cut or replaced while it was followed. All that was "
            "read is checkpointed. To go on with the new file, start again with --next-file."
        )
    return job.summary


def _before(
    file: IO[bytes],
    path: Path,
    job: Job,
    stack: contextlib.ExitStack,
    next_file: bool,
    skip_unread: bool,
) -> tuple[list[LineSource], Offset]:
    """Give what earlier runs left to be read before a file, and the place to start in that."""
    sources: list[LineSource] = [PipeSource(job.journal, None, job.progress)] if job.journal else []
    last = LastFile(job.progress, path)
    if last.is_same(file):
        return sources, last.offset
    if not next_file:
        raise ValueError(
            f"{show(str(path))} does not start with the lines that this state folder has read. "
            "Put the old file back or, if this one comes after it, add --next-file."
        )
    old_path = last.find()
    if not skip_unread:
        last.check_nothing_is_skipped(old_path, job.was_cut_short)
    if old_path:
        old = stack.enter_context(open(old_path, "rb", 0))  # noqa: SIM115
        sources.append(FileSource(old, old_path, last.offset, is_complete=True))
    return sources, Offset()


def _ignore(*_: object) -> bool:
    return False


def _check_distinct(paths: list[Path | None]) -> None:
    seen = set()
    for path in filter(None, paths):
        if path.resolve() in seen:
            raise ValueError(
                f"{show(str(path))} cannot be two of the input, the output, the dead letters and "
                "the state. Choose another path."
            )
        seen.add(path.resolve())
