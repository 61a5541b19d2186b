"""Our lowering against the interpreter, on the statements that it takes over from Numba."""

import numba
import numpy as np
import pytest

from streamshift._engine.compiler import jit
from streamshift._engine.compiler.pipeline import Compiler

pytestmark = pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")


def every_statement(cube, counts, back):
    total, plane = 0.0, cube[back]
    for i in range(len(counts)):
        counts[i] += 200
        plane[np.uint8(i), back] = counts[back] * 2**i
        total += cube[0, i][-1] - cube[back, i, 1] / 3
    cube[0, 0, 0] = total > 0
    fresh = np.ones((2, 3))[1]
    fresh[back] = total
    return fresh


every_statement.__module__ = "streamshift"  # the code of others is left to Numba


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::2, 1:]], ids=["whole", "strided"])
@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int16])
def test_it_computes_what_python_does(view, kind):
    results = []
    for function in every_statement, numba.njit(every_statement, pipeline_class=Compiler):
        cube, counts = np.arange(72).astype(kind).reshape(3, 6, 4), np.array([-300, 0, 7], np.int32)
        answer = function(cube[view], counts, -2)
        results.append([*answer, *cube.ravel(), *counts])
    assert results[0] == pytest.approx(results[1], rel=1e-6)


def test_it_honors_the_bounds_check():
    function = numba.njit(every_statement, pipeline_class=Compiler, boundscheck=True)
    with pytest.raises(IndexError):
        function(np.zeros((3, 2, 4)), np.zeros(3, np.int32), -2)
