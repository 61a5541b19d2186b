"""Reads the snapshots of format 1, which had no versions and kept no pending rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamshift._engine.saved import Snapshot, rebuild


def snapshot_from_format_1(snapshot: dict[str, Any] | None) -> Snapshot:
    """Give a snapshot in today's shape. All classes were at version 1 then."""
    if snapshot is None:
        return {"version": 1}
    if workspace := snapshot["workspace"]:
        workspace, keys = dict(workspace), workspace["features"]
        workspace["names"] = [name for name, _ in keys]
        workspace["categories"] = [category for _, category in keys]
        count = min(workspace["updates"], 5000)
        workspace |= {
            "last_used": np.full(len(keys), -1),
            "counts": [workspace["overflow"], 0],
            "weights": np.array([[count, bool(count), bool(count)]] * 2, float),
            **dict.fromkeys(["columns", "texts", "declared"], ()),
            **dict.fromkeys(["matrix_width", "freed", "names_room"], 0),
        }
        workspace["pending"] = [
            [event_id, None, w, min(domain, 1), math.nan, None]
            for event_id, w, domain in workspace["pending"]
        ]
    return {"version": 1, "workspace": workspace, "arrays": snapshot["arrays"]}


def restore_pickle_of_format_1(
    cls: type[Any], arguments: dict[str, Any], snapshot: dict[str, Any], version: int
) -> Any:
    return rebuild(cls, arguments, snapshot_from_format_1(snapshot))
