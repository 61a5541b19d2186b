"""The `streamshift` command: arguments in, tables out."""

from __future__ import annotations

import signal
import sys
from typing import Annotated

import typer

import streamshift
from streamshift.cli.adapt import adapt
from streamshift.cli.black_white import black_white
from streamshift.cli.compare import compare
from streamshift.cli.console import friendly
from streamshift.cli.demo import demo
from streamshift.cli.go import go
from streamshift.cli.predict import predict
from streamshift.cli.run import run
from streamshift.cli.serve import serve
from streamshift.cli.state import state
from streamshift.cli.warm import warm

__all__ = ["main"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, compare, predict, adapt, run, serve, warm, black_white, go):
    summary = (command.__doc__ or "").partition(".")[0]  # which Typer would cut at the line's end
    app.command(short_help=f"{summary}.")(friendly(command))
app.add_typer(state, name="state")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"streamshift {streamshift.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Online learning for data that does not hold still."""


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so drafts are removed
    app(prog_name="streamshift")
