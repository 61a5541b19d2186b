import pytest
from typer.testing import CliRunner

from streamshift.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder. An exception that escapes fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
