import contextlib
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from streamshift import tracking
from streamshift.live.job import Settings
from streamshift.live.template import Template
from streamshift.serve.server import serve


@pytest.fixture
def serving(tmp_path, monkeypatch):
    """Give a context in which a server runs on a free port, and which gives a client of it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STREAMSHIFT_TOKEN", raising=False)

    @contextlib.contextmanager
    def serving(model=None, is_guess=False, is_shared=False, **options):
        template = Template(
            model or tracking.LinearClassifier(), is_guess=is_guess, is_shared=is_shared
        )
        stop, urls = threading.Event(), queue.SimpleQueue()
        settings = Settings(Path("state"), stop=stop.is_set, **options)
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(serve, template, settings, "127.0.0.1", 0, urls.put)
            job.add_done_callback(lambda _: urls.put(None))
            try:
                url = urls.get() or job.result()
                with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                    yield client
            finally:
                stop.set()
                job.result()

    return serving


@pytest.fixture
def client(serving):
    with serving() as client:
        yield client
