"""No answer depends on the threads of BLAS, and the user's own setting stays."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from streamshift._engine.compiler import jit
from streamshift._parts import algebra


@pytest.mark.skipif(not jit.ENABLED, reason="NumPy's own BLAS is used")
def test_the_bits_are_the_same_with_any_number_of_threads():
    points = np.random.default_rng(0).normal(size=(300, 300))
    results = []
    for threads in 1, 4:
        with threadpool_limits(threads, "blas"):
            results.append(
                algebra.compose(*algebra.eigen(algebra.product(points, points.T.copy())))
            )
            counts = {
                each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
            }
            assert counts == {threads}
    assert results[0].tobytes() == results[1].tobytes()
    assert results[0] == pytest.approx(points @ points.T)
