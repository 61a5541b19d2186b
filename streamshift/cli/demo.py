"""`streamshift demo`."""

from __future__ import annotations

import streamshift
from streamshift.cli.console import progress_bar, show


def demo() -> None:
    """See what tracking gains, on real data that needs no download."""
    from river import datasets

    show("A president's approval rating on 1,001 days, from five pollsters' figures.\n")
    with progress_bar("Learning") as progress:
        duel = streamshift.evaluate.compare(datasets.TrumpApproval(), progress=progress)
    show(duel)
    show("\nTry your own file: streamshift compare FILE --target COLUMN")
