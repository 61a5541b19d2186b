"""`streamshift serve`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from streamshift.cli import feed
from streamshift.cli.console import say


def serve(
    state: feed.State,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs STREAMSHIFT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the answers to this file.")
    ] = None,
    dead_letters: feed.DeadLetters = None,
    checkpoint_every: feed.CheckpointEvery = 100_000,
    keep_checkpoints: feed.KeepCheckpoints = None,
    task: feed.Task = None,
    effort: feed.Effort = None,
    model: feed.Model = None,
    budget: feed.Budget = None,
    shared: feed.Shared = False,
    max_pending: feed.MaxPending = None,
    seed: feed.Seed = None,
    memory: feed.Memory = 256,
) -> None:
    """Answer and learn events over HTTP. An event that got its reply survives any kill."""
    from streamshift.live.job import Settings

    try:
        from streamshift.serve import server
    except ModuleNotFoundError:
        raise ValueError('The server needs an extra: pip install "streamshift[serve]".') from None

    with feed.stop_on_signal() as is_stopped, feed.Status() as status:
        feed.limit_warnings()
        settings = Settings(
            state=state,
            output=output,
            dead_letters=dead_letters,
            checkpoint_every=checkpoint_every,
            keep_checkpoints=keep_checkpoints,
            memory=memory,
            progress=status.update,
            stop=is_stopped,
        )
        template = feed.template(model, task, effort, max_pending, seed, budget, shared)
        summary = server.serve(template, settings, host, port, lambda url: say("Ready at", url))
    status.sum_up(summary, True, state, dead_letters)
