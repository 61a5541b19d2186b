"""What each address does."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import prometheus_client
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response
from starlette.types import Receive, Scope, Send

from streamshift.live.events import to_lines
from streamshift.serve import access, bodies, openapi, status
from streamshift.serve.requests import RequestSource, Work, unavailable

_MAX_EXPLAINED = 100  # each costs hundreds of predictions, while other requests wait
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"

# An orchestrator's probes have no token, and call the machine by its address.
_PROBES = "/health/live", "/health/ready"


class Request(NamedTuple):
    scope: Scope
    headers: dict[bytes, bytes]
    receive: Receive


class Routes:
    """An ASGI application. A framework's layers would cost more than the model does.

    It listens before the job is ready, which is when it is given its `source`.
    """

    def __init__(self, token: str) -> None:
        self.source: RequestSource | None = None
        self._token = token
        self._metrics = status.Metrics(lambda: self.source)
        post, get = ["POST"], ["GET", "HEAD"]
        self._routes: dict[str, tuple[list[str], Callable[[Request], Awaitable[Response]]]] = {
            "/events": (post, self._events),
            "/predict": (post, self._predict),
            "/metrics": (get, self._scrape),
            "/status": (get, self._status),
            "/": (get, self._page),
            "/openapi.json": (get, self._openapi),
            "/health/live": (get, self._live),
            "/health/ready": (get, self._ready),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, path = time.perf_counter(), scope["path"]
        try:
            if path not in self._routes:
                raise HTTPException(404, "There is no such route. /openapi.json lists them.")
            (methods, handler), headers = self._routes[path], dict(scope["headers"])
            if scope["method"] not in methods:
                raise HTTPException(405, f"Use {methods[0]}.", {"Allow": ", ".join(methods)})
            if path not in _PROBES:
                access.check_request(scope, headers, self._token)
            response = await handler(Request(scope, headers, receive))
        except HTTPException as error:
            response = _json({"error": error.detail}, error.status_code, error.headers)
        if path in self._routes and path not in _PROBES:
            self._metrics.observe(path, response.status_code, time.perf_counter() - start)
        await response(scope, receive, send)

    async def _events(self, request: Request) -> Response:
        source, key = self._open_source(), request.headers.get(b"idempotency-key", b"")
        if len(key) > openapi.MAX_KEY_LENGTH:
            raise HTTPException(422, "An Idempotency-Key may have 255 characters. Use a UUID.")
        lines, form = await bodies.read(request.headers, request.receive)
        return bodies.respond(await source.submit(Work(lines, True, key.decode("latin-1"))), form)

    async def _predict(self, request: Request) -> Response:
        source, query = self._open_source(), QueryParams(request.scope["query_string"])
        explain = query.get("explain", "false").lower()
        if explain not in ("true", "false", "1", "0"):
            raise HTTPException(422, "explain must be true or false.")
        lines, form = await bodies.read(request.headers, request.receive)
        work = Work(lines, learns=False, explains=explain in ("true", "1"))
        if work.explains and len(lines) > _MAX_EXPLAINED:
            raise HTTPException(413, f"A request may have {_MAX_EXPLAINED} rows explained.")
        return bodies.respond(await source.submit(work), form)

    async def _scrape(self, _: Request) -> Response:
        text = prometheus_client.generate_latest(self._metrics.registry)
        return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")

    async def _status(self, _: Request) -> Response:
        return _json(status.figures(self._open_source()))

    async def _page(self, _: Request) -> Response:
        page = status.page(status.figures(self._open_source()))
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    async def _openapi(self, _: Request) -> Response:
        return _json(openapi.document(bool(self._token)))

    async def _live(self, _: Request) -> Response:
        return _json({"live": True})

    async def _ready(self, _: Request) -> Response:
        self._open_source()
        return _json({"ready": True})

    def _open_source(self) -> RequestSource:
        if not (self.source and self.source.is_open):
            raise unavailable(f"The server is {'stopping' if self.source else 'starting'}.")
        return self.source


def _json(content: dict[str, Any], code: int = 200, headers: Any = None) -> Response:
    return Response(to_lines([content]), code, headers, bodies.JSON)
