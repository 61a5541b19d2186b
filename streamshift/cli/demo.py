"""`streamshift demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, show
from streamshift.cli.files import check_outputs

_WORLD = """\
1. A world that never changes

A walker wanders on a ring that is half black and half white. A learner with one
weight predicts the color underfoot. The best fixed answer is one half, which has
a log loss of 0.693. IDBD and Autostep find their own step size, and "shuffled"
is the loss on the same colors in random order.
"""
_DATA = """
2. Real data

A US president's daily approval rating, as FiveThirtyEight estimated it from 2017
on, is to be told from five polls (bundled with River). Here each rating is known
only two weeks later, and the first month is not scored. No-change is the baseline
that repeats the last known rating. How each poll leans changes over the years.
The tracker follows that, while the converging model forgets nothing.
"""


def demo(
    report: Annotated[
        Path, Option(metavar="FILE.html", help="Where to write the page with pictures.")
    ] = Path("streamshift-demo.html"),
    seed: options.Seed = 0,
) -> None:
    """See what tracking gains: in a toy world, and on real data that needs no download."""
    from river import datasets

    check_outputs({"--report": report})
    show(_WORLD)
    with progress_bar("Walking") as progress:
        world = streamshift.worlds.BlackAndWhite(seed=seed)
        sweep = streamshift.worlds.sweep(world, progress=progress)
    show(sweep)

    show(_DATA)
    with progress_bar("Learning") as progress:
        duel = streamshift.evaluate.compare(
            datasets.TrumpApproval(), delay=14, warmup=30, seed=seed, progress=progress
        )
    show(duel)
    results = {"Black and White": sweep, "An approval rating from five polls": duel}
    streamshift.report.write(results, report)
    show(f"\nThe pictures are in {report}: open it in a browser.")
    show("Try your own file: streamshift compare FILE --target COLUMN --report FILE.html")
