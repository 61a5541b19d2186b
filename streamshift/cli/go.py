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

_Step = Annotated[
    float | None,
    Option(metavar="SIZE", help="Its step, which active features share: 0.1 by default."),
]


def go(
    features: Annotated[
        int, Option(metavar="1|2|3", help="The side of the largest shapes that the agents see.")
    ] = 1,
    size: Annotated[int, Option(metavar="N", help="The side of the board, from 3 to 9.")] = 5,
    quick: Annotated[
        bool, Option("--quick", help="A tenth of the training, with ten times the step size.")
    ] = False,
    games: Annotated[int, Option(metavar="N", help="An even number: half with each color.")] = 200,
    converging_episodes: Annotated[
        int | None, Option(metavar="N", help="Its training beforehand: 250,000 by default.")
    ] = None,
    tracking_episodes: Annotated[
        int | None, Option(metavar="N", help="Its training before each move: 10,000 by default.")
    ] = None,
    converging_step: _Step = None,
    tracking_step: _Step = None,
    undivided: Annotated[
        bool,
        Option("--undivided", help="Give each active feature the whole step: 0.0006 by default."),
    ] = False,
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
    """Play a tracking agent against a converging one at Go."""
    if sgf and sgf.exists() and not sgf.is_dir():
        raise ValueError(f"--sgf needs the path of a folder, which {sgf} is not.")
    first_write = _game_file(sgf, 1, games) if sgf and sgf.is_dir() else sgf
    check_outputs({"--report": report, "--sgf": first_write})
    with progress_bar("Playing") as progress:
        match = streamshift.worlds.go.match(
            features,
            size=size,
            games=games,
            quick=quick,
            converging_episodes=converging_episodes,
            tracking_episodes=tracking_episodes,
            converging_step=converging_step,
            tracking_step=tracking_step,
            undivided=undivided,
            lag=lag,
            seed=seed,
            progress=progress,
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
        "size": match.size,
        "games": len(match.games),
        "quick": match.quick,
        "episodes": match.episodes,
        "steps": match.steps,
        "undivided": match.undivided,
        "lag": match.lag,
        "seed": match.seed,
        "win_rate": match.win_rate,
        "standard_error": match.standard_error,
        "interval": list(match.interval),
        "published": match._rates().get("published"),
        "verdict": match.verdict,
    }
