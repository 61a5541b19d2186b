"""The commands that need no file: black-white, go and demo."""

import functools
import json
import shlex
from pathlib import Path

import pytest

from streamshift import worlds
from streamshift.worlds import runs
from streamshift.worlds.go import matches


def test_black_white_prints_the_sweep_and_writes_its_page(run):
    flags = shlex.split("--size 8 --look-probability 0.7 --looks 2000 --runs 1 --seed 3")
    sweep = worlds.sweep(worlds.BlackAndWhite(8, 0.7, seed=3), looks=2000, runs=1)
    assert run("black-white", *flags, "--report", "ring.html").stdout == f"{sweep}\n"
    assert sweep.verdict in Path("ring.html").read_text()
    printed = json.loads(run("black-white", *flags, "--json").stdout)
    assert printed["scores"]["IDBD"] == sweep.scores["IDBD"]._asdict() | {"standard_error": None}


def test_go_prints_the_match_and_writes_its_games_and_page(run):
    flags = shlex.split("--features 2 --quick --games 4 --lag 2 --seed 5 --sgf games")
    flags += shlex.split("--size 4 --tracking-episodes 99 --converging-step 0.01 --undivided")
    match = worlds.go.match(
        2,
        quick=True,
        games=4,
        lag=2,
        seed=5,
        size=4,
        tracking_episodes=99,
        converging_step=0.01,
        undivided=True,
    )
    assert run("go", *flags).stdout == f"{match}\n"
    printed = json.loads(run("go", *flags, "--json", "--report", "go.html").stdout)
    assert printed["win_rate"] == match.win_rate
    assert printed["standard_error"] == match.standard_error
    written = [path.read_text() for path in sorted(Path("games").iterdir())]
    assert written == [game.sgf() for game in match.games]
    assert match.verdict in Path("go.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("go --features 4", "at most 3"),
        ("go --size 19", "at most 9"),
        ("go --games 0", "games must be"),
        ("go --games 7", "use 6 or 8"),
        ("go --lag 0", "lag must be"),
        ("go --report nowhere/go.html", "cannot be written"),
        ("go --sgf nowhere/games", "cannot be written"),
        ("go --sgf taken", "folder"),
        ("go --sgf out --report out", "overwrite --report"),
        ("go --sgf games --features 0", "at least 1"),
        ("black-white --size 7", "even"),
        ("black-white --look-probability nan", "look_probability"),
        ("black-white --runs 0", "runs must be"),
        ("black-white --report .", "is a folder"),
        ("demo --report nowhere/demo.html", "cannot be written"),
    ],
)
def test_a_mistake_is_refused_before_any_work(run, monkeypatch, words, message):
    monkeypatch.delattr(matches.Tournament, "run")
    monkeypatch.delattr(runs.Design, "run")
    Path("taken").touch()
    result = run(*words.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["taken"]


def test_the_demo_shows_the_world_and_then_real_data(run, monkeypatch):
    monkeypatch.setattr(worlds, "sweep", functools.partial(worlds.sweep, looks=20_000, runs=2))
    printed, page = run("demo").stdout, Path("streamshift-demo.html").read_text()
    for text in printed, page:
        assert text.index("Tracking at step 4") < text.index("tracking beats converging")
        assert "tracking beats the baselines" in text
    assert "streamshift-demo.html" in printed
