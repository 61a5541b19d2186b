"""Puts other models in the place of a folder's: those of an earlier checkpoint, or of a file.

The place in the input and the outputs stay as they are, and events that wait go on waiting.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamshift._engine import show
from streamshift.live.events import Key
from streamshift.live.job import Job, Settings
from streamshift.live.journal import JOURNAL, Journal
from streamshift.live.model import KeyCounts
from streamshift.live.shared import SHARED
from streamshift.live.store import CheckpointStore


def roll_back(folder: Path, number: int, keys: list[Key] | None = None) -> tuple[int, int]:
    """Give how many models went back to a checkpoint, and the checkpoint that undoes that."""
    with _at_rest(folder) as job:
        history = job.store.history
        changed = [key for key in history.changed_since(number) if keys is None or key in keys]
        undoing = history.keep(job.summary, before=f"the rollback to {number}")
        for key in changed:
            model, counts, _ = job.template.states_of(key).unpack(history.state_at(number, key))
            _replace(job, key, model, counts)
        job.commit()
    return len(changed), undoing


def import_model(folder: Path, key: Key, model: Any) -> int:
    """Give a key a model, and give the checkpoint that undoes that."""
    with _at_rest(folder) as job:
        model = job.template.adopt(model)
        undoing = job.store.history.keep(job.summary, before="an import")
        _drop_waiting(model)
        _replace(job, key, model, KeyCounts(is_new=False))
        job.commit()
    return undoing


def export_model(folder: Path, key: Key, number: int | None = None) -> Any:
    """Give a key's model without the events that wait, which are the key's and not the model's."""
    with CheckpointStore.reading(folder) as store:
        get = store.get if number is None else functools.partial(store.history.state_at, number)
        if (packed := get(key)) is None:
            raise ValueError(
                f"The key {show(key)} has no model. `streamshift state list --keys` shows those "
                "that do."
            )
        template = store.template()
        model = template.standalone(packed, get(SHARED))
    _drop_waiting(model)
    if template.is_shared:
        _drop_waiting(model._layers()[1].baseline)
    return model


def _drop_waiting(model: Any) -> None:
    pending = model._space.pending
    for event_id in [event_id for event_id, event in pending.events.items() if event.memo]:
        pending.remove(event_id)


def _replace(job: Job, key: Key, model: Any, counts: KeyCounts) -> None:
    states = job.template.states_of(key)
    try:
        present, now, _ = states.unpack(job.store.get(key))
    except ValueError:  # it is damaged, and this is the remedy
        present, now, _ = states.unpack(None)
        now.is_new = False
    job.summary.keys += now.is_new and not counts.is_new
    counts.is_new, counts.estimate, counts.signs = (
        now.is_new and counts.is_new,
        now.estimate,
        now.signs,
    )
    successor = states.keyed(model, counts, key, job.overflow, job.summary)
    successor.take_over(states.keyed(present, now, key, job.overflow, job.summary))
    job.summary._losses.forget_key(key)
    job.store.put(key, states.pack(model, counts))


@contextlib.contextmanager
def _at_rest(folder: Path) -> Iterator[Job]:
    """Open a folder once its models have learnt all that they have answered."""
    with CheckpointStore.reading(folder) as store:
        template, progress = store.template(), store.progress()
    template.is_guess = progress.get("first_lines", {}).get("doubts_task", False)
    files = {role: folder.resolve() / progress[role][0] for role in progress.get("files", ())}
    records = Journal(folder / JOURNAL, progress.get("journal", 0)).records
    with Job.open(template, Settings(folder, **files), has_outputs=bool(records)) as job:
        # Only the run itself can read its file again, or repeat its answers on a pipe or a topic.
        can_recover = "output" in files or all(each.request is not None for each in records)
        is_ahead = any(_size(path) > progress[role][1][0] for role, path in files.items())
        if not can_recover if records else is_ahead:
            raise ValueError(
                f"The last run on {show(str(folder))} was cut short after its last checkpoint. "
                "Start it again, let it catch up, and stop it with Ctrl-C or SIGTERM."
            )
        job.recover()
        yield job


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
