"""Hands requests from the server's thread to the job's, and the replies back."""

from __future__ import annotations

import asyncio
import contextlib
import queue
from collections import deque
from typing import NamedTuple

from starlette.exceptions import HTTPException

from streamshift.live.job import Job
from streamshift.live.journal import Record
from streamshift.live.receipts import Reply
from streamshift.live.sources import PATIENCE, JournalSource

MAX_QUEUED_EVENTS, MAX_QUEUED_BYTES = 50_000, 2**26
_STOPPING = "The server is stopping."


def unavailable(reason: str) -> HTTPException:
    return HTTPException(503, f"{reason} Send the request again.", {"Retry-After": "1"})


class Work(NamedTuple):
    """Some events to answer. Unless they are to be learnt, they are only predicted."""

    lines: list[bytes]
    learns: bool
    key: str = ""  # of idempotency
    explains: bool = False


Ticket = asyncio.Future[Reply]


class RequestSource(JournalSource):
    """Journals all requests that have gathered, so that one sync serves them.

    `submit` and `close` belong to the event loop, and all else to the job's thread.
    """

    def __init__(self, job: Job, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(job.journal)
        self.job, self._loop, self.is_open = job, loop, True
        self.queued_events = self._queued_bytes = 0
        self._tickets: set[Ticket] = set()
        self._inbox: queue.SimpleQueue[tuple[Work, Ticket]] = queue.SimpleQueue()
        self._repeats: list[tuple[Work, Ticket]] = []  # they wait for their key's first reply
        self._journaled: deque[Ticket] = deque()

    async def submit(self, work: Work) -> Reply:
        events, size = len(work.lines), sum(map(len, work.lines))
        if not self.is_open:
            raise unavailable(_STOPPING)
        is_full = self.queued_events + events > MAX_QUEUED_EVENTS
        if is_full or self._queued_bytes + size > MAX_QUEUED_BYTES:
            raise unavailable("The queue is full, and nothing was learnt.")
        self._tickets.add(ticket := self._loop.create_future())
        self.queued_events += events
        self._queued_bytes += size
        self._inbox.put((work, ticket))
        try:
            return await ticket
        finally:
            self._tickets.discard(ticket)
            self.queued_events -= events
            self._queued_bytes -= size

    def close(self) -> None:
        """Refuse what the job has left without a reply."""
        self.is_open = False
        _settle([(ticket, unavailable(_STOPPING)) for ticket in self._tickets])

    def stop(self) -> None:
        self.is_open = False

    def reply(self, replies: list[Reply]) -> None:
        self._send([(self._journaled.popleft(), reply) for reply in replies])

    def _fill(self) -> bool:
        if not self._journal:
            self._admit(self._gather())
        return self.is_open or bool(self._repeats) or not self._inbox.empty()

    def _gather(self) -> list[tuple[Work, Ticket]]:
        gathered, self._repeats = self._repeats, []
        with contextlib.suppress(queue.Empty):
            gathered.append(self._inbox.get(not gathered, PATIENCE))
        return gathered + [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _admit(self, gathered: list[tuple[Work, Ticket]]) -> None:
        records, keys = [], set()
        results: list[tuple[Ticket, Reply | Exception]] = []
        for work, ticket in gathered:
            if work.key in keys:
                self._repeats.append((work, ticket))
            elif result := self._at_once(work):
                results.append((ticket, result))
            else:
                records.append(Record(work.lines, work.key))
                self._journaled.append(ticket)
                keys |= {work.key} - {""}
        self._send(results)
        if records:
            self._journal.append(*records)

    def _at_once(self, work: Work) -> Reply | Exception | None:
        """Give the reply to a request that changes nothing."""
        if not (work.learns and work.lines):
            return self.job.predict(work.lines, work.explains)
        try:
            return self.job.receipts.find(work.key, work.lines) if work.key else None
        except ValueError as error:
            return HTTPException(422, str(error))

    def _send(self, results: list[tuple[Ticket, Reply | Exception]]) -> None:
        if results:
            self._loop.call_soon_threadsafe(_settle, results)


def _settle(results: list[tuple[Ticket, Reply | Exception]]) -> None:
    for ticket, result in results:
        if ticket.done():
            continue
        if isinstance(result, Reply):
            ticket.set_result(result)
        else:
            ticket.set_exception(result)
