"""`streamshift go`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import streamshift
from streamshift.cli import options
from streamshift.cli.console import progress_bar, say, show, show_json
from streamshift.cli.files import check_outputs

if TYPE_CHECKING:
    from streamshift.worlds.go import Match


def go(
    features: Annotated[
        int, Option(metavar="1|2|3", help="The side of the largest shapes that the agents see.")
    ] = 1,
    quick: Annotated[
        bool, Option("--quick", help="A tenth of the training, with ten times the step size.")
    ] = False,
    games: Annotated[int, Option(metavar="N", help="An even number: half with each color.")] = 200,
    lag: Annotated[
        int, Option(metavar="N", help="Move each value towards the value N plies later.")
    ] = 1,
    seed: options.Seed = 0,
    sgf: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write each game as an SGF file.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Play a tracking agent against a converging one at 5x5 Go."""
    if sgf and sgf.exists() and not sgf.is_dir():
        raise ValueError(f"--sgf needs the path of a folder, which {sgf} is not.")
    first_write = _game_file(sgf, 1, games) if sgf and sgf.is_dir() else sgf
    check_outputs({"--report": report, "--sgf": first_write})
    with progress_bar("Playing") as progress:
        match = streamshift.worlds.go.match(
            features, games=games, quick=quick, lag=lag, seed=seed, progress=progress
        )
    if json:
        show_json(_summarize(match))
    else:
        show(match)
    if sgf:
        sgf.mkdir(exist_ok=True)
        for number, game in enumerate(match.games, 1):
            _game_file(sgf, number, games).write_text(game.sgf(), "utf-8")
        say(f"Wrote {games:,} games to {sgf}.")
    if report:
        streamshift.report.write(match, report)
        say(f"Wrote {report}.")


def _game_file(folder: Path, number: int, games: int) -> Path:
    return folder / f"game-{number:0{len(str(games))}}.sgf"


def _summarize(match: Match) -> dict[str, Any]:
    return {
        "features": match.features,
        "games": len(match.games),
        "quick": match.quick,
        "lag": match.lag,
        "seed": match.seed,
        "win_rate": match.win_rate,
        "standard_error": match.standard_error,
        "published": dict(streamshift.worlds.go.PUBLISHED[match.features]),
        "verdict": match.verdict,
    }
