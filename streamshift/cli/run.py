"""`streamshift run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import streamshift
from streamshift.cli import feed


def run(
    file: Annotated[
        str, Argument(help="Events as JSON Lines, - for standard input, or kafka://BROKERS/TOPIC.")
    ],
    state: feed.State,
    output: Annotated[
        str | None,
        Option(metavar="FILE", help="A file or a topic for answers. By default, stdout."),
    ] = None,
    dead_letters: feed.DeadLetters = None,
    checkpoint_every: feed.CheckpointEvery = 100_000,
    keep_checkpoints: feed.KeepCheckpoints = None,
    follow: Annotated[bool, Option("--follow", help="Wait for more at the end.")] = False,
    next_file: Annotated[
        bool, Option("--next-file", help="Take a new file or topic, and keep the models.")
    ] = False,
    skip_unread: Annotated[
        bool, Option("--skip-unread", help="Give up lines that can no longer be read.")
    ] = False,
    kafka_settings: Annotated[
        Path | None,
        Option(metavar="FILE", help="Settings for Kafka's client, such as TLS and SASL."),
    ] = None,
    task: feed.Task = None,
    effort: feed.Effort = None,
    model: feed.Model = None,
    budget: feed.Budget = None,
    shared: feed.Shared = False,
    max_pending: feed.MaxPending = None,
    seed: feed.Seed = None,
    memory: feed.Memory = 256,
) -> None:
    """Answer and learn a feed of events, with a model for each key. It survives being killed."""
    with feed.stop_on_signal() as is_stopped, feed.Status() as status:
        feed.limit_warnings()
        summary = streamshift.live.run(
            file,
            feed.template(model, task, effort, max_pending, seed, budget, shared),
            state=state,
            output=None if output == "-" else output,
            dead_letters=dead_letters,
            checkpoint_every=checkpoint_every,
            keep_checkpoints=keep_checkpoints,
            follow=follow,
            next_file=next_file,
            skip_unread=skip_unread,
            kafka_settings=kafka_settings,
            memory=memory,
            progress=status.update,
            stop=is_stopped,
        )
    status.sum_up(summary, is_stopped(), state, dead_letters)
