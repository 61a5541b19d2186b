import numba
import numpy as np
import pytest

from streamshift._engine import lanes
from streamshift._parts.numerics import decay

VALUES = np.random.default_rng(0).normal(size=19) * 10.0 ** np.arange(-9, 10)


def every_operation(values, out):
    a, b = lanes.load(values, 1), lanes.load(values, 11)
    mixed = lanes.where(a > 0.0, abs(a - b) / 3.0, 2.0 * a * b) + lanes.full(0.5)
    mixed -= lanes.where(a < b, 1.0, b)
    lanes.store(out, 3, mixed)
    return lanes.total(mixed), lanes.bits(a < b)


def test_compiled_lanes_equal_numpy_to_the_last_bit():
    plain, compiled = np.zeros((2, 12))
    assert numba.njit(every_operation)(VALUES, compiled) == every_operation(VALUES, plain)
    assert compiled.tolist() == plain.tolist()


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs the compiler")
def test_lanes_become_vector_instructions_and_honor_the_bounds_check():
    compiled = numba.njit(every_operation, boundscheck=True)
    with pytest.raises(IndexError):
        compiled(VALUES, np.zeros(10))
    assert "fmul <8 x double>" in compiled.inspect_llvm(compiled.signatures[0])


def test_decay_is_the_exponential():
    spans = np.array([0, 1e-9, 0.1, 1, 3, 10, 39, 1e300])
    assert decay(spans) == pytest.approx(np.exp(-spans), rel=1e-6, abs=1e-15)


@pytest.mark.parametrize("shape", [(8,), (3, 16), (0, 8), (5, 300)])
def test_zeros_start_on_a_cache_line(shape):
    array = lanes.zeros(*shape)
    assert (array.shape, array.any(), array.flags.c_contiguous) == (shape, False, True)
    assert array.ctypes.data % 64 == 0 or not array.size
