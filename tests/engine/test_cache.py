"""Compiled code on disk: when it is used, and when it must not be."""

import os
import subprocess
import sys
import zipfile

import numba
import pytest

from streamshift import active, imbalance, monitor, tracking
from streamshift._engine import on_first_compile
from streamshift._engine.compiler import cache, jit, processors
from tests.support import answers, messy_rows

pytestmark = pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")


def one():
    return 1


def is_hit():
    function = jit.compiled(one)
    assert function() == 1
    return bool(function.stats.cache_hits.total())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "cache" / "streamshift"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_terminal_is_told_once_why_it_waits(folder, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(os, "isatty", lambda _: is_terminal)
    cache.explain_wait.cache_clear()
    assert not is_hit()
    assert jit.compiled(lambda: 2)() == 2
    assert capsys.readouterr().err.count("is compiling") == is_terminal


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:99] + b"\0\0" + old[101:]]
)
def test_a_damaged_file_is_compiled_again(folder, damage):
    assert [is_hit(), is_hit()] == [False, True]
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [is_hit(), is_hit()] == [False, True]


def test_a_failed_write_is_no_error(folder, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(cache.Path, "write_bytes", full)
    assert [is_hit(), is_hit()] == [False, False]
    assert not list(folder.iterdir())


def test_a_folder_that_cannot_be_written_to_is_still_read(folder, monkeypatch):
    def refuse(dir):
        raise PermissionError

    assert not is_hit()
    monkeypatch.setattr(cache.tempfile, "TemporaryFile", refuse)  # a mode would not stop root
    cache._folders.cache_clear()
    assert cache.folders()[0] == folder != cache.folders()[-1]
    assert is_hit()


def test_portable_code_serves_another_processor_and_its_own_code_does_not(folder, monkeypatch):
    def becoming(processor):
        monkeypatch.setattr(processors, "present", lambda: processor)

    becoming(processors.Processor("first", "+sse2,+rare"))
    assert not is_hit()
    becoming(processors.Processor("second", "+sse2"))
    assert not is_hit()
    becoming(processors.PORTABLE[-1])
    assert not is_hit()
    becoming(processors.Processor("third", "+sse2"))
    assert is_hit()


KERNEL = """
from streamshift._engine import kernel
from own.parts.helper import value

@kernel
def answer():
    return value()
"""


def test_an_edit_to_a_callee_is_noticed_in_a_zip_and_one_to_another_file_is_not(tmp_path):
    def run(value, other):
        with zipfile.ZipFile(tmp_path / "own.zip", "w") as files:
            helper = f"from streamshift._engine import inline\n@inline\ndef value(): return {value}"
            for name, text in {
                "__init__": "",
                "main": KERNEL,
                "other": other,
                "parts/__init__": "",
                "parts/helper": helper,
            }.items():
                files.writestr(f"own/{name}.py", text)
        script = (
            "from own.main import answer; print(answer(), answer.whole.stats.cache_hits.total())"
        )
        paths = os.pathsep.join([str(tmp_path / "own.zip"), *sys.path])
        environment = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment).split()

    assert [run(1, ""), run(1, "edited = 1"), run(2, "")] == [
        [b"1", b"0"],
        [b"1", b"1"],
        [b"2", b"0"],
    ]


def test_a_new_stack_of_layers_that_have_run_needs_no_compiling():
    layers = imbalance.Balanced, monitor.AccuracyEstimator, active.BudgetSampler
    for wrap in layers:
        answers(model := wrap(tracking.LinearClassifier()), messy_rows(model, 20))
    answers(model := tracking.TrackingClassifier(), messy_rows(model, 20))
    for wrap in (layers[1], *layers):
        model = wrap(model)
    with on_first_compile(lambda: pytest.fail("it compiles")):
        answers(model, messy_rows(model, 20))
    assert model._is_compiled
