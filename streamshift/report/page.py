"""Puts sections on a page."""

from __future__ import annotations

import base64
import io
import os
import warnings
from collections.abc import Mapping
from typing import Any

import jinja2
import matplotlib

import streamshift
from streamshift._engine import show
from streamshift._plotting import NARROW, WIDE, Panel, stack
from streamshift._store import replacing
from streamshift.report.sections import describe

# The browser sets the text, so it may be in any script. The salt makes equal results equal files.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "streamshift", "text.usetex": False}


def write(result: Any, path: str | os.PathLike[str], *, title: str | None = None) -> None:
    """Write a result's verdict, table and pictures to one HTML file.

    Parameters
    ----------
    result
        What `evaluate.compare`, `worlds.experiment`, `worlds.sweep` or `worlds.go.match` gave, or
        a dict of these by heading.
    path
        Where to write. If that fails, a file that was there is left whole.
    title
        The page's heading. By default it says what kind of result this is.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamshift import evaluate, report, worlds
    >>> duel = evaluate.compare(worlds.AbruptDrift(position=200).take(400))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report.write(duel, page := pathlib.Path(folder, "drift.html"), title="A new rule")
    ...     "<h1>A new rule</h1>" in page.read_text("utf-8")
    True

    """
    if not isinstance(title, str | None):
        raise TypeError(f"title must be a string, not {show(title)}.")
    if isinstance(result, Mapping) and result:
        sections = [describe(each)._replace(title=str(name)) for name, each in result.items()]
    else:
        sections = [describe(result)]
    default = "Tracking against converging" if sections[1:] else sections[0].title
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("streamshift.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title or default,
        sections=sections,
        wide=lambda panel: _image(panel, WIDE),
        narrow=lambda panel: _image(panel, NARROW),
        version=streamshift.__version__,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))  # a file's name may hold lone surrogates


def _image(panel: Panel, width: float) -> str:
    """Give a picture as a data URL."""
    image = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = stack([panel], width, titled=False)
        figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
