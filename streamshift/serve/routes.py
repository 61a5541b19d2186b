"""What each address does."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import Any

import prometheus_client
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from streamshift.live.events import to_lines
from streamshift.serve import access, bodies, openapi, status
from streamshift.serve.requests import RequestSource, Work, unavailable

_MAX_EXPLAINED = 100  # each costs hundreds of predictions, while other requests wait
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"

Handler = Callable[[Request], Awaitable[Response]]


class Routes:
    """It listens before the job is ready, which is when it is given its `source`."""

    def __init__(self, token: str) -> None:
        self.source: RequestSource | None = None
        self._token = token
        self._metrics = status.Metrics(lambda: self.source)

    def application(self) -> Starlette:
        routes = [
            self._guarded("POST", "/events", self._events),
            self._guarded("POST", "/predict", self._predict),
            self._guarded("GET", "/metrics", self._scrape),
            self._guarded("GET", "/status", self._status),
            self._guarded("GET", "/", self._page),
            self._guarded("GET", "/openapi.json", self._openapi),
            # An orchestrator's probes have no token, and call the machine by its address.
            Route("/health/live", self._live),
            Route("/health/ready", self._ready),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: _refuse})  # type: ignore[dict-item]

    def _guarded(self, method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            start = time.perf_counter()
            try:
                access.check_request(request, self._token)
                response = await handler(request)
            except HTTPException as error:
                response = await _refuse(request, error)
            self._metrics.observe(path, response.status_code, time.perf_counter() - start)
            return response

        return Route(path, endpoint, methods=[method])

    async def _events(self, request: Request) -> Response:
        source, key = self._open_source(), request.headers.get("idempotency-key", "")
        if len(key) > openapi.MAX_KEY_LENGTH:
            raise HTTPException(422, "An Idempotency-Key may have 255 characters. Use a UUID.")
        lines, form = await bodies.read(request)
        return bodies.respond(await source.submit(Work(lines, learns=True, key=key)), form)

    async def _predict(self, request: Request) -> Response:
        source, explain = self._open_source(), request.query_params.get("explain", "false").lower()
        if explain not in ("true", "false", "1", "0"):
            raise HTTPException(422, "explain must be true or false.")
        lines, form = await bodies.read(request)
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


async def _refuse(_: Request, error: HTTPException) -> Response:
    return _json({"error": error.detail}, error.status_code, error.headers)


def _json(content: dict[str, Any], code: int = 200, headers: Any = None) -> Response:
    return Response(to_lines([content]), code, headers, bodies.JSON)
