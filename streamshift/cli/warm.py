"""`streamshift warm`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument

import streamshift
from streamshift.cli.console import progress_bar, say


def warm(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[MODEL_FILE]...", help="Saved stacks. By default, the default models."),
    ] = None,
) -> None:
    """Compile models ahead of time, as in a container's build step, so that they start at once."""
    from streamshift import _warm

    models = [streamshift.load(path) for path in files or ()]
    say("Compiling for each kind of processor takes a few minutes.")
    with progress_bar("Compiling") as progress:
        folder = _warm.warm(models, progress)
    say(f"The compiled code is in {folder}. It may be read-only, and serves other processors too.")
