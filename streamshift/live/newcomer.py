"""A key's first event, which is answered before the key has a model.

Building one takes milliseconds, and in many feeds most keys never come again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from streamshift.live.events import ABSENT, Event
from streamshift.live.model import KeyModel


class Newcomer(KeyModel):
    """Answers one event with the model that all keys start from, and hands it to `put_off`."""

    def __init__(self, put_off: Callable[[Event], None], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._put_off = put_off

    def _learn(self, event: Event, y: Any, memo: list[Any]) -> bool:
        self.model._check_row(event.x)
        self._put_off(event)
        self._summary.pending += y is ABSENT
        return True
