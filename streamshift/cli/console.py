"""What all commands print. Results go to stdout, and everything else to stderr."""

from __future__ import annotations

import contextlib
import functools
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import rich.console
import rich.progress
import typer


def say(*sentences: object) -> None:
    """Tell the user something on the side."""
    print(printable(" ".join(map(str, sentences))), file=sys.stderr, flush=True)


def show(result: object) -> None:
    print(printable(str(result)), flush=True)


def show_json(result: dict[str, Any]) -> None:
    """Print an object, with null for NaN and infinity, and in ASCII, which any terminal shows."""
    plain = msgspec.json.decode(msgspec.json.encode(result, enc_hook=lambda number: number.item()))
    print(json.dumps(plain, indent=2), flush=True)


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def friendly(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command report mistakes and warnings as sentences, and say when it compiles."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from streamshift._engine import cache, on_first_compile

        try:
            with warnings.catch_warnings(), on_first_compile(cache.explain_wait):
                warnings.showwarning = lambda message, *_, **__: say("Warning:", message)
                command(**arguments)
        except BrokenPipeError:
            raise  # Typer ends quietly
        except MemoryError:
            say("Error: The machine ran out of memory. Give fewer columns, classes or keys.")
            raise typer.Exit(1) from None
        except (OSError, TypeError, ValueError) as error:
            is_about_file = isinstance(error, OSError) and error.filename
            say("Error:", f"{error.strerror}: {error.filename}" if is_about_file else error)  # type: ignore[union-attr]
            raise typer.Exit(1) from None

    return run


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a callback that takes the work done and its total. Only a terminal shows the bar."""
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
