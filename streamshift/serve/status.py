"""The figures of a running job: as JSON, as a page, and for Prometheus."""

from __future__ import annotations

import functools
import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import jinja2
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamshift.live.losses import BLOCK
from streamshift.serve.requests import RequestSource

COUNTERS = {
    "events": "Events that came, with late labels and bad ones.",
    "answers": "Events that were answered.",
    "labels": "Labels that were scored, late or not.",
    "late_labels": "Labels that were joined to a waiting event.",
    "errors": "Events that were refused.",
    "duplicates": "Events that came again while they waited.",
    "expired": "Events that stopped waiting to make room.",
    "dropped_features": "Feature values that found no room.",
    "asked": "Labels that a sampler asked for.",
    "alarms": "Times that the loss rose far above its usual level.",
}
GAUGES = {
    "keys": "Keys that have a model.",
    "pending_labels": "Events that wait for a label.",
    "early_labels": "Labels that wait for their event.",
    "recent_loss": "The share of wrong answers, or the mean absolute error.",
    "difference": "The accuracy or the mean absolute error, less that of the frozen template.",
    "overlap": "What the feed has in common with the source, from 0 to 1.",
    "guessing_keys": "Keys whose self-training is guessing.",
    "queued_events": "Events that wait for an answer.",
    "unsaved_events": "Events that only the journal holds, until the next checkpoint.",
    "checkpoint_age_seconds": "The time since the last checkpoint.",
}
_WORST_KEYS = 10
_SECONDS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
_WIDTH, _HEIGHT = 600, 160


def figures(source: RequestSource) -> dict[str, Any]:
    """Read them without the job's help, so that they come while it is busy."""
    job = source.job
    summary, losses, score = job.summary, job.summary._losses, job.summary.score
    return {
        "events": summary.lines,
        "answers": summary.answers,
        "labels": losses.labels,
        "late_labels": summary.late_labels,
        "errors": summary.dead_letters,
        "duplicates": summary.duplicates,
        "expired": summary.expired,
        "dropped_features": summary.dropped_features,
        "asked": summary.asked,
        "alarms": losses.alarms,
        "keys": summary.keys,
        "pending_labels": summary.pending,
        "early_labels": summary.early_labels,
        "recent_loss": score if score is None or summary.metric == "mae" else 1 - score,
        "difference": summary.difference,
        "overlap": summary.overlap,
        "guessing_keys": summary.guessing_keys,
        "queued_events": source.queued_events,
        "unsaved_events": summary.lines - job.progress["summary"]["lines"],
        "checkpoint_age_seconds": time.time() - job.checkpoint_time,
        "template": str(job.template),
        "metric": summary.metric or None,
        "score": score,
        "interval": summary.interval,
        "difference_interval": summary.difference_interval,
        "losses": losses.points,
        "worst_keys": losses.worst_keys(_WORST_KEYS),
    }


def page(status: dict[str, Any]) -> str:
    points = status["losses"]
    top, steps = max([*points, 0]) or 1, max(len(points) - 1, 1)
    line = (f"{_WIDTH * i / steps:.1f},{_HEIGHT * (1 - p / top):.1f}" for i, p in enumerate(points))
    plot = {"line": " ".join(line), "top": top, "width": _WIDTH, "height": _HEIGHT}
    return _template().render(status, plot=plot, block=BLOCK)


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("streamshift.serve", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "count": "{:,}".format,
        "figure": "{:.3g}".format,
        "signed": "{:+.3g}".format,
        "given": _as_given,
    }
    return environment.get_template("page.html")


def _as_given(value: Any) -> str:
    """Write a key or a label as JSON does, with escapes for what cannot be seen."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


class Metrics(Collector):
    """Counts requests, and reads the job's figures at each scrape. No label holds a user's text."""

    def __init__(self, source: Callable[[], RequestSource | None]) -> None:
        self._source, self.registry = source, CollectorRegistry()
        options: dict[str, Any] = {"namespace": "streamshift", "registry": self.registry}
        self._responses = Counter("responses", "Responses.", ["route", "status"], **options)
        self._seconds = Histogram(
            "request_seconds",
            "From a request to its reply.",
            ["route"],
            buckets=_SECONDS,
            **options,
        )
        self._series: dict[tuple[str, int], tuple[Counter, Histogram]] = {}
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, route: str, status: int, seconds: float) -> None:
        if not (series := self._series.get((route, status))):
            series = self._responses.labels(route, status), self._seconds.labels(route)
            self._series[route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def collect(self) -> Iterator[Metric]:
        source = self._source()
        yield GaugeMetricFamily("streamshift_ready", "Whether it takes events.", bool(source))
        status = figures(source) if source else {}
        for kind, names in (CounterMetricFamily, COUNTERS), (GaugeMetricFamily, GAUGES):
            for name, meaning in names.items():
                if status.get(name) is not None:
                    yield kind(f"streamshift_{name}", meaning, status[name])
