"""What `run` and `serve` share: their flags, the template, signals and the status line."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import streamshift
from streamshift.cli.console import say
from streamshift.cli.options import EffortName, TaskName

if TYPE_CHECKING:
    from streamshift.live import Summary
    from streamshift.live.template import Template

_WARNINGS = 20


State = Annotated[Path, Option(metavar="DIR", help="The folder of the checkpoints.")]
DeadLetters = Annotated[
    Path | None,
    Option(metavar="FILE", help="Where bad lines go. By default, DIR/dead-letters.jsonl."),
]
CheckpointEvery = Annotated[
    int, Option(min=1, metavar="N", help="The most lines between two checkpoints.")
]
KeepCheckpoints = Annotated[
    int | None,
    Option(
        min=0,
        metavar="N",
        help="Keep N earlier states to go back to, and one for each of N hours and N days.",
    ),
]
Task = Annotated[TaskName | None, Option(case_sensitive=False, help="By default, classification.")]
Effort = Annotated[
    EffortName | None,
    Option(case_sensitive=False, help="What the default model may spend. By default, balanced."),
]
Model = Annotated[
    Path | None, Option(metavar="FILE", help="A saved stack that each key starts from.")
]
Budget = Annotated[
    float | None,
    Option(metavar="SHARE", help="Ask for the labels of only this share of the rows, like 0.02."),
]
Shared = Annotated[
    bool, Option("--shared", help="Teach one model by all keys, each with a small correction.")
]
MaxPending = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="A key's events that wait in memory, before the disk. By default, 5000.",
    ),
]
Seed = Annotated[
    int | None, Option(min=0, metavar="N", help="Seeds the default model. By default, 0.")
]
Memory = Annotated[
    int, Option(min=0, metavar="MB", help="Pending events and idle keys beyond this wait on disk.")
]


def template(
    path: Path | None,
    task: TaskName | None,
    effort: EffortName | None,
    max_pending: int | None,
    seed: int | None,
    budget: float | None,
    is_shared: bool,
) -> Template:
    from river import base

    from streamshift.live.template import Template

    settings = {"effort": effort and effort.value, "max_pending": max_pending, "seed": seed}
    given: dict[str, Any] = {name: each for name, each in settings.items() if each is not None}
    if is_shared and budget is not None:
        raise ValueError("Keys that share a model cannot have a budget. Leave out one of the two.")
    regresses = task is TaskName.REGRESSION
    if path is None:
        tracking = streamshift.tracking
        kind = tracking.TrackingRegressor if regresses else tracking.TrackingClassifier
        return Template(
            _within(budget, kind(**given), seed), is_guess=not task, is_shared=is_shared
        )
    if given:
        flag = next(iter(given)).replace("_", "-")
        raise ValueError(f"--model brings its own settings. Leave out --{flag}.")
    model = streamshift.load(path)
    if task and regresses != isinstance(model, base.Regressor):
        raise ValueError(f"{path} holds a {model}, which is not for {task}. Leave out --task.")
    return Template(_within(budget, model, seed), is_shared=is_shared)


def _within(budget: float | None, model: Any, seed: int | None) -> Any:
    from streamshift._engine import is_ours

    if budget is None:
        return model
    if not 0 < budget <= 1:
        raise ValueError(f"--budget is a share above 0 and at most 1, like 0.02, not {budget:g}.")
    if isinstance(model, streamshift.active.BudgetSampler):
        raise ValueError(f"--model brings its own budget of {model.budget:g}. Leave out --budget.")
    adapt, kinds = streamshift.adapt, set(map(type, model._layers() if is_ours(model) else ()))
    if adapt.AsTarget not in kinds and kinds & {getattr(adapt, name) for name in adapt.__all__}:
        model = adapt.AsTarget(model)  # or the labels that are bought would count as the source's
    return streamshift.active.BudgetSampler(model, budget, seed=seed or 0)


@contextlib.contextmanager
def stop_on_signal() -> Iterator[Callable[[], bool]]:
    """Note the first SIGTERM or Ctrl-C. A second one ends the process at once."""
    received = []

    def note(number: int, _: Any) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def limit_warnings() -> None:
    """Keep a warning that each of a million keys gives from flooding the log."""
    count, show = itertools.count(), warnings.showwarning
    seen = set()

    def show_some(message: Any, *arguments: Any, **keywords: Any) -> None:
        if str(message) not in seen and next(count) < _WARNINGS:
            seen.add(str(message))
            show(message, *arguments, **keywords)

    warnings.simplefilter("always", UserWarning)  # else Python remembers each text
    warnings.showwarning = show_some


class Status:
    """A line that is redrawn each second on a terminal, and added every ten to a log."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty() and not sys.stdout.isatty()
        self._first: tuple[float, int] | None = None

    def __enter__(self) -> Status:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def update(self, summary: Summary) -> None:
        now = time.monotonic(), summary.lines
        if self._first is None:
            self._first = self._last = now
            if summary.lines:
                say(f"Going on from the checkpoint after {summary.lines:,} lines.")
        elif now[0] - self._last[0] >= (1 if self._redraws else 10):
            if self._redraws:
                self._draw(self.describe(summary, self._last))
            elif now[1] != self._last[1]:
                say(self.describe(summary, self._last))
            self._last = now

    def describe(self, summary: Summary, since: tuple[float, int] | None = None) -> str:
        start, lines = since or self._first or (0.0, 0)
        rate = (summary.lines - lines) / max(time.monotonic() - start, 1e-3)
        parts = f"{rate:,.0f} events/s", _score(summary), *_signs(summary)
        counts = _count(summary.keys, "key"), _count(summary.pending, "pending label")
        return f"{', '.join(parts + counts)}."

    def sum_up(
        self, summary: Summary, was_stopped: bool, state: Path, dead_letters: Path | None
    ) -> None:
        from streamshift.live.job import DEAD_LETTERS

        say("Stopped at a checkpoint:" if was_stopped else "Done:", self.describe(summary))
        _say_totals(summary, dead_letters or state / DEAD_LETTERS)

    def _draw(self, text: str) -> None:
        if self._redraws:
            # A line that wraps could not be drawn over, so the cursor goes back up.
            lines = textwrap.wrap(text, _columns() - 1)
            back = "\r" + "\x1b[A" * (len(lines) - 1)
            print("\x1b[J" + "\n".join(lines), end=back, file=sys.stderr, flush=True)


def _columns() -> int:
    return os.get_terminal_size(sys.stderr.fileno()).columns or 80


def _score(summary: Summary) -> str:
    if not summary.metric:
        return "no score for sums of rewards"
    if interval := summary.interval:
        low, high = interval
        return f"estimated {summary.metric} {summary.score:.3g} (95 %: {low:.3g} to {high:.3g})"
    if summary.score is not None:
        return f"rolling {summary.metric} {summary.score:.4g}"
    if summary.late_labels:
        return f"{summary.metric} unknown under this sampler's strategy"
    return f"rolling {summary.metric} none yet"


def _signs(summary: Summary) -> Iterator[str]:
    """Say whether learning has helped, and at what price."""
    if interval := summary.difference_interval:
        low, high = interval
        ends = f" (95 %: {low:+.3g} to {high:+.3g})" * (f"{low:.3g}" != f"{high:.3g}")
        yield f"{summary.metric} {summary.difference:+.3g} against the frozen template{ends}"
    if summary.asked:
        yield f"{_count(summary.asked, 'label')} asked for"
    if summary.overlap is not None:
        yield f"overlap {summary.overlap:.2f}"
    if (guessing := summary.guessing_keys) is not None:
        where = f" for {_count(guessing, 'key')}" * (guessing and summary.keys > 1)
        yield f"self-training is {'guessing' if guessing else 'not guessing'}{where}"


def _say_totals(summary: Summary, dead_letters: Path) -> None:
    counts = [
        _count(summary.answers, "answer"),
        _count(summary.late_labels, "late label"),
        _count(summary.expired, "expired event"),
        _count(summary.dead_letters, "dead letter"),
    ]
    place = f" in {dead_letters}" if summary.dead_letters else ""
    say(f"{_count(summary.lines, 'line')} so far: {', '.join(counts)}{place}.")
    if summary.duplicates:
        say(
            f"{_count(summary.duplicates, 'event')} came again while waiting: answered, not learnt."
        )
    if summary.early_labels:
        say(f"No event has come yet for {_count(summary.early_labels, 'label')}.")
    if summary.dropped_features:
        say(f"{summary.dropped_features:,} values found no room. Is an id among the features?")


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
