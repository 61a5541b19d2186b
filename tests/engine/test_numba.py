"""What the engine assumes of Numba beyond its documentation."""

from typing import NamedTuple

import numba
import numpy as np
import pytest

from streamshift._engine import indices, inline, kernel, state
from streamshift._engine.compiler import jit
from streamshift._engine.compiler.handle import Handle, unpacker

pytestmark = pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")


@state
class Part(NamedTuple):
    factor: float
    values: np.ndarray

    @kernel
    def scale(self):
        for i in indices(0, self.values.shape[1], 1):
            self.values[1, i] *= self.factor


class Pair(NamedTuple):
    first: Part
    second: Part


@state
class Whole(NamedTuple):
    flags: np.ndarray
    parts: Pair
    is_on: bool
    count: int

    def run(self, which):
        self.parts[which].scale()
        return self.count * self.is_on * self.flags[2]


def test_compiled_code_reaches_every_kind_of_field_by_reference():
    parts = Pair(Part(2.0, np.ones((2, 3), np.float32)), Part(-0.5, np.ones((2, 9), np.float32)))
    handle = Handle(Whole(np.array([False, False, True]), parts, True, 7))
    unpack = unpacker(numba.typeof(handle.value))
    run = numba.njit(lambda address, which: unpack(address).run(which), **jit.BARE)
    assert run(handle.address, 1) == 7
    assert parts.first.values.tolist() == [[1] * 3] * 2
    assert parts.second.values.tolist() == [[1] * 9, [-0.5] * 9]


@inline
def allocate():
    return len(np.zeros(3))


def test_turning_reference_counts_off_reaches_helpers():
    with pytest.raises(numba.NumbaError, match="NRT"):
        numba.njit(lambda: allocate(), **jit.BARE)()


def one():
    return 1


def test_a_compilation_is_announced_once():
    calls = []
    with jit.on_first_compile(lambda: calls.append("compiling")):
        assert numba.njit(one)() + numba.njit(one)() == 2
    assert calls == ["compiling"]
