"""Runs the keyed step over lines of JSON, and commits its progress as it goes."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from streamshift._engine import check_flag, check_integer, show
from streamshift.live import kafka
from streamshift.live.files import Offset, Sink, StandardOutput
from streamshift.live.first_lines import WrongFeedError
from streamshift.live.job import Job, Settings
from streamshift.live.rotation import LastFile
from streamshift.live.sources import FileSource, PipeSource
from streamshift.live.summary import Summary
from streamshift.live.template import Template

Place = str | os.PathLike[str]


def run(
    source: Place,
    template: Any,
    *,
    state: Place,
    output: Place | None = None,
    dead_letters: Place | None = None,
    checkpoint_every: int = 100_000,
    keep_checkpoints: int | None = None,
    follow: bool = False,
    next_file: bool = False,
    skip_unread: bool = False,
    kafka_settings: Place | None = None,
    shared: bool = False,
    memory: int = 256,
    progress: Callable[[Summary], None] | None = None,
    stop: Callable[[], bool] | None = None,
) -> Summary:
    """Answer and learn a feed of events, from where the last run on this state folder ended.

    Parameters
    ----------
    source
        A file of JSON Lines, "-" for standard input, or a topic as "kafka://BROKERS/TOPIC".
    template
        A stack of streamshift's estimators, trained or not. Each key starts from a copy.
    state
        The folder of the checkpoints. It is made if need be.
    output
        The file or the topic of answers. Without one they go to standard output.
    dead_letters
        The file of refused lines, by default `dead-letters.jsonl` in the state folder.
    checkpoint_every
        The most lines between two checkpoints. No line waits over 30 seconds for one.
    keep_checkpoints
        How many earlier states to keep for `streamshift state rollback`, beside the last of each
        of as many hours and days. The folder remembers it, and 0 deletes them.
    follow
        Whether to wait at the end of the file or the topic for more.
    next_file
        Whether an input that is not the last run's is read from its start, and not refused. The
        rest of the old file is read first.
    skip_unread
        Whether to go on even though some lines before the next file, or of the topic, are gone.
    kafka_settings
        A file of settings for Kafka's client, such as those of TLS and SASL.
    shared
        Whether all keys teach one copy of the template, and each keeps only a correction of it.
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
    check_flag("shared", shared)
    if keep_checkpoints is not None:
        check_integer("keep_checkpoints", keep_checkpoints)
    frozen = template if isinstance(template, Template) else Template(template, is_shared=shared)
    topic, answers = (_topic(each, kafka_settings) for each in (source, output))
    if kafka_settings and not (topic or answers):
        raise ValueError("Kafka's settings need a topic. Write it as kafka://BROKERS/TOPIC.")
    if topic and topic == answers:
        raise ValueError("The answers cannot go to the topic of the events. Choose another.")
    place: Path | Sink = Path(output) if output else StandardOutput()
    settings = Settings(
        state=Path(state),
        output=kafka.TopicOutput(answers) if answers else place,
        dead_letters=Path(dead_letters) if dead_letters else None,
        checkpoint_every=checkpoint_every,
        keep_checkpoints=keep_checkpoints,
        memory=memory,
        progress=progress or Settings.progress,
        stop=stop or Settings.stop,
    )
    path = None if topic or source == "-" else Path(source)
    flags = {"follow": follow, "is_next": next_file, "skip_unread": skip_unread}
    with contextlib.ExitStack() as stack:
        if not topic:
            file = stack.enter_context(
                open(path or sys.stdin.fileno(), "rb", 0, closefd=bool(path))
            )
        job = stack.enter_context(Job.open(frozen, settings, path))
        is_file = path is not None and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        try:
            if path and is_file:
                _read_file(job, file, path, **flags)
            elif not topic:
                job.work(PipeSource(job.journal, file, job.progress))
            elif job.recover():
                with kafka.TopicSource(topic, job.journal, job.progress, **flags) as messages:
                    job.work(messages)
        except WrongFeedError as error:
            can_start_again = (is_file or bool(topic)) and not follow
            raise ValueError(f"{error} {job.give_up(can_start_again)}") from None
    return job.summary


def _topic(place: Place | None, settings: Place | None) -> kafka.Topic | None:
    if isinstance(place, str) and place.startswith(kafka.SCHEME):
        return kafka.Topic.at(place, Path(settings) if settings else None)
    return None


def _read_file(
    job: Job, file: IO[bytes], path: Path, *, follow: bool, is_next: bool, skip_unread: bool
) -> None:
    """Take what earlier runs left to be read before a file, and then the rest of that."""
    last, old_path = LastFile(job.progress, path), None
    if not (is_same := last.is_same(file)):
        if not is_next:
            raise ValueError(
                f"{show(str(path))} does not start with the lines that this state folder has read. "
                "Put the old file back or, if this one comes after it, add --next-file."
            )
        old_path = last.find()
        if not skip_unread:
            last.check_nothing_is_skipped(old_path, job.was_cut_short)
    if not job.recover():
        return
    if old_path:
        with open(old_path, "rb", 0) as old:
            if not job.work(FileSource(old, old_path, last.offset, is_complete=True)):
                return
    job.work(source := FileSource(file, path, last.offset if is_same else Offset(), follow=follow))
    if source.is_replaced:
        raise ValueError(
            f"{show(str(path))} was moved, cut or replaced while it was followed. All that was "
            "read is checkpointed. To go on with the new file, start again with --next-file."
        )
