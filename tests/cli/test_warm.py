import os
import subprocess
import sys

import pytest

import streamshift
from streamshift import imbalance, tracking
from streamshift._engine import processors
from streamshift._engine.compiler import jit

WORK = """
import numpy as np, streamshift
from streamshift._engine import on_first_compile

with on_first_compile(lambda: print("compiles")):
    model = streamshift.load("stack.ssm")
    streamshift.evaluate.prequential((np.eye(30), np.arange(30) % 3), model, delay=2)
    model.learn_one({"town": "Aberly"}, 1)
    print(len(model.predict_proba_one({"town": "Aberly"})))
"""


@pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")
def test_a_warmed_stack_needs_no_compiling_on_another_processor(run, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(processors, "portable", lambda: processors.PORTABLE[-1:])
    streamshift.save(imbalance.Balanced(tracking.LinearClassifier()), "stack.ssm")
    assert run("warm", "stack.ssm").exit_code == 0
    files = sorted(tmp_path.glob("cache/*/*"))
    other = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "-crc32"}
    assert subprocess.check_output([sys.executable, "-c", WORK], env=other).split() == [b"3"]
    assert sorted(tmp_path.glob("cache/*/*")) == files


def test_a_file_that_is_no_model_is_refused_before_any_work(run, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    result = run("warm", "notes.txt")
    assert (result.exit_code, "not a model file" in result.stderr) == (1, True)
