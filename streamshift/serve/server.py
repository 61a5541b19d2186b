"""Runs the job in this thread, and the web server in another."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

import uvicorn

from streamshift._engine import show
from streamshift.live.first_lines import WrongFeedError
from streamshift.live.job import Job, Settings
from streamshift.live.summary import Summary
from streamshift.live.template import Template
from streamshift.serve import access
from streamshift.serve.connection import Connection
from streamshift.serve.requests import RequestSource
from streamshift.serve.routes import Routes

_GRACE_SECONDS = 3  # for the last responses to be sent


def serve(
    template: Template, settings: Settings, host: str, port: int, announce: Callable[[str], object]
) -> Summary:
    """Answer requests until the settings say stop. `announce` gets the address once it is ready."""
    token = os.environ.get(access.TOKEN, "").strip()
    routes = Routes(token)
    with (
        _listen(host, port, token) as listener,
        web_server(routes, listener) as loop,
        Job.open(template, settings) as job,
    ):
        job.compile()
        try:
            is_recovered = job.recover()
        except WrongFeedError as error:  # in lines that a pipe left
            raise ValueError(f"{error} {job.give_up(False)}") from None
        if is_recovered:
            job.commit()
            routes.source = source = RequestSource(job, loop)
            address, port = listener.getsockname()[:2]
            try:
                announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
                job.work(source)
            finally:
                loop.call_soon_threadsafe(source.close)
    return job.summary


@contextlib.contextmanager
def web_server(application: Any, listener: socket.socket) -> Iterator[asyncio.AbstractEventLoop]:
    config = uvicorn.Config(
        application,
        http=Connection,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than the usual load balancer's
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, loop = uvicorn.Server(config), (config.get_loop_factory() or asyncio.new_event_loop)()
    thread = threading.Thread(target=loop.run_until_complete, args=[server.serve([listener])])
    thread.start()
    try:
        yield loop
    finally:
        server.should_exit = True
        thread.join()
        loop.close()


def _listen(host: str, port: int, token: str) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        access.check_address(str(address[0]), token)
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise OSError(
            f"Cannot listen on {show(host)}, port {port} ({error.strerror}). Choose another --host "
            "or --port."
        ) from None
