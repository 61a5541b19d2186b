"""Keeps BLAS to one thread while compiled code calls it.

Its threads change the last bits of an answer and, on a busy machine, mostly wait for each other.
"""

from __future__ import annotations

import ctypes

import llvmlite.binding as llvm
import numpy as np
from scipy.linalg import cython_blas

from streamshift._engine.compiler import jit, native

_GET, _SET, _CALLERS, _THREADS = range(0, 32, 8)


def _controls() -> list[int]:
    """Give the addresses of the functions that get and set the number of threads, or zeros."""
    library = ctypes.CDLL(cython_blas.__file__)  # Numba calls SciPy's BLAS
    for names in (
        ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
        ("openblas_get_num_threads", "openblas_set_num_threads"),
        ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    ):
        if hasattr(library, names[0]):
            return [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names]
    return [0, 0]


_WORDS = np.array([*_controls(), 0, 0], np.int64)
llvm.add_symbol("streamshift_blas", _WORDS.ctypes.data)
_address = native.symbol("streamshift_blas")


@jit.inline
def confine(change: int) -> None:
    """Call this with 1 before BLAS, and with -1 after it. The last to leave restores the count."""
    if jit.ENABLED and native.word_at(_address() + _SET):
        words, gil = _address(), native.take_gil()
        callers = native.word_at(words + _CALLERS)
        if not callers:
            native.set_word(words + _THREADS, native.call_int(native.word_at(words + _GET), 0))
        native.set_word(words + _CALLERS, callers + change)
        threads = 1 if callers + change else native.word_at(words + _THREADS)
        native.call_int(native.word_at(words + _SET), threads)
        native.give_gil(gil)
