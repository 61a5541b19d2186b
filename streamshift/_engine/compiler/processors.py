"""The classes of processor for which code can be compiled on one machine and run on another."""

from __future__ import annotations

import platform
from typing import NamedTuple


class Processor(NamedTuple):
    """What LLVM compiles for: a name, and features such as "+avx2,-avx512f"."""

    name: str
    features: str

    def can_run(self, other: Processor) -> bool:
        return set(filter(None, other.features.split(","))) <= set(self.features.split(","))


def _x86(name: str, features: str) -> Processor:
    return Processor(name, ",".join(f"+{feature}" for feature in features.split()))


_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_V4 = f"{_V3} avx512bw avx512cd avx512dq avx512f avx512vl"

PORTABLE = (
    [_x86("x86-64-v4", _V4), _x86("x86-64-v3", _V3), _x86("x86-64", "")]
    if platform.machine().lower() in ("x86_64", "amd64")
    else [Processor("generic", "")]
)
"""The fastest comes first, and the last runs on any machine of this architecture."""


def present() -> Processor:
    """Give the processor that Numba compiles for: this machine's, unless the environment says."""
    from numba.core.registry import cpu_target

    return Processor(*cpu_target.target_context.codegen().magic_tuple()[1:])


def portable() -> list[Processor]:
    """List the portable classes whose code runs here."""
    return list(filter(present().can_run, PORTABLE))
