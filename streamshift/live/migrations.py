"""Reads the packed states and the folders of earlier formats."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

import numpy as np

from streamshift._engine import Snapshot, snapshot_from_format_1
from streamshift.live.events import one_spelling


def upgrade_folder(database: sqlite3.Connection, version: int) -> None:
    """Format 1 had no journal, but numbered the lines of its pipes."""
    if version == 1:
        (text,) = database.execute("SELECT value FROM facts WHERE name = 'progress'").fetchone()
        progress = json.loads(text)
        progress["journal"] = progress.pop("pipe", [0, 0])[1]
        database.execute(
            "UPDATE facts SET value = ? WHERE name = 'progress'", [json.dumps(progress)]
        )


def read_old_state(content: bytes) -> dict[str, Any] | None:
    """Give a state in today's shape, or None if it is in today's container.

    Format 1 is a line of JSON, a line that lists the arrays, the arrays, and the pending rows.
    """
    if not content.startswith(b"{"):
        return None
    first, listing, body = content.split(b"\n", 2)
    header, start = json.loads(first), 0
    layers: list[Snapshot] = []
    workspace = header["workspace"]
    for table in "features", "classes", "pending":
        workspace[table] = _tuples(workspace[table])
    for places in json.loads(listing):
        arrays = {}
        for path, code, shape in places:
            arrays[path] = np.frombuffer(body, code, np.prod(shape, dtype=int), start).reshape(
                shape
            )
            start += arrays[path].nbytes
        own = None if layers else workspace
        layers.append(snapshot_from_format_1({"workspace": own, "arrays": arrays}))
    # The runner had a table of its own, with each event's row and answer.
    events = {event[0]: event for event in layers[0]["workspace"]["pending"]}
    for event_id, length, prediction in header["pending"]:
        x, _ = json.loads(body[start : start + length])
        start += length
        events[event_id][1], events[event_id][-1] = x, [prediction, length]
        if (spelled := one_spelling(event_id)) not in events:  # 7 and "7" were two ids
            events[event_id][0] = spelled
    counts = {"is_new": not header["events"]}
    return {"format": 1, "stack": header["stack"], "layers": layers, "counts": counts, "more": {}}


def _tuples(values: list[Any]) -> tuple[Any, ...]:
    """Give back the tuples that JSON made lists of."""
    return tuple([_tuples(value) if type(value) is list else value for value in values])
