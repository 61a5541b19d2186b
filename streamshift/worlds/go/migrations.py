"""Reads the results that an earlier version pickled."""

from __future__ import annotations

from typing import Any


def take_pickled_match(match: Any, fields: dict[str, Any]) -> None:
    """Version 1 had one size of board, and `quick` gave all the rest."""
    pace = 10 if fields["quick"] else 1
    episodes = {"converging": 250_000 // pace, "tracking": 10_000 // pace}
    steps = dict.fromkeys(episodes, 0.1 * pace)
    vars(match).update(
        {"size": 5, "episodes": episodes, "steps": steps, "undivided": False} | fields
    )
