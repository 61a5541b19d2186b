"""`streamshift black-white`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, say, show, show_json
from streamshift.cli.files import check_outputs


def black_white(
    size: Annotated[int, Option(metavar="N", help="The places on the ring: an even number.")] = 20,
    look_probability: Annotated[
        float, Option(metavar="CHANCE", help="How often the walker looks rather than moves.")
    ] = 0.5,
    looks: Annotated[int, Option(metavar="N", help="The length of a run.")] = 200_000,
    runs: Annotated[int, Option(metavar="N", help="How many runs to average.")] = 10,
    seed: options.Seed = 0,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Sweep the step size in a world where tracking wins though nothing changes."""
    check_outputs({"--report": report})
    world = streamshift.worlds.BlackAndWhite(size, look_probability, seed=seed)
    with progress_bar("Walking") as progress:
        sweep = streamshift.worlds.sweep(world, looks=looks, runs=runs, progress=progress)
    if json:
        settings = {**world._get_params(), "looks": looks, "runs": runs}
        scores = {name: score._asdict() for name, score in sweep.scores.items()}
        show_json({**settings, "scores": scores, "best": sweep.best, "verdict": sweep.verdict})
    else:
        show(sweep)
    if report:
        streamshift.report.write(sweep, report)
        say(f"Wrote {report}.")
