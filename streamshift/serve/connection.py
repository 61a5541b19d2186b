"""Bounds a request's headers and its time, neither of which uvicorn's quick protocol does."""

from __future__ import annotations

import asyncio
import http

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamshift.live.events import to_lines

MAX_HEAD_BYTES = 2**16
MAX_SECONDS = 30
_RESPONSE = (
    b"HTTP/1.1 %d %s\r\nconnection: close\r\ncontent-type: application/json\r\n"
    b"content-length: %d\r\n\r\n%s"
)


class Connection(HttpToolsProtocol):
    """A request that comes in one piece, as most do, costs no timer."""

    _head_bytes: int | None = 0  # None during a body
    _is_under_way = False
    _timer: asyncio.TimerHandle | None = None

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            if self._head_bytes > MAX_HEAD_BYTES:
                return self._refuse(431, "The headers are past the limit of 64 KiB.")
            self._head_bytes += len(data)
            self._is_under_way = True
        super().data_received(data)
        if self._is_under_way and not self._timer:
            problem = f"The request took over {MAX_SECONDS} seconds to come. Nothing was learnt."
            self._timer = self.loop.call_later(MAX_SECONDS, self._refuse, 408, problem)

    def on_headers_complete(self) -> None:
        self._head_bytes, self._is_under_way = None, True
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._end_request()
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_request()
        super().connection_lost(exc)

    def _end_request(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._head_bytes, self._is_under_way, self._timer = 0, False, None

    def _refuse(self, status: int, problem: str) -> None:
        is_answered = self._head_bytes is None and self.cycle.response_started
        if not (is_answered or self.transport.is_closing()):
            body, phrase = to_lines([{"error": problem}]), http.HTTPStatus(status).phrase.encode()
            self.transport.write(_RESPONSE % (status, phrase, len(body), body))
        self.transport.close()
