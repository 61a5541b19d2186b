"""Where CPython keeps the entries of a dict. Reading them there spares a call for each.

The layout is private to CPython (`Include/internal/pycore_dict.h`), so it is used only on the
versions whose source was checked.
"""

from __future__ import annotations

import sys
import sysconfig

from streamshift._engine.compiler.jit import inline
from streamshift._engine.compiler.native import word_at

_IS_KNOWN = (
    sys.implementation.name == "cpython"
    and sys.version_info < (3, 15)
    and sys.maxsize > 2**32
    and sys.byteorder == "little"
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
)
_KEYS, _VALUES = object.__basicsize__ + 16, object.__basicsize__ + 24  # within the dict
_SIZES, _COUNT, _INDICES = 8, 24, 32  # within its table of keys


@inline
def entries(x: int) -> tuple[int, int, int]:
    """Give the address of the first key, the bytes of an entry, and the number of entries.

    A value follows its key, and a deleted key is 0. Entry i is the one that `PyDict_Next` gives
    from position i. An object's own dict keeps its values apart, and is said to have no entries.
    """
    if not _IS_KNOWN or word_at(x + _VALUES):
        return 0, 0, 0
    table = word_at(x + _KEYS)
    sizes = word_at(table + _SIZES)
    index_bytes, hash_bytes = 1 << (sizes >> 8 & 0xFF), 0 if sizes >> 16 & 0xFF else 8
    return table + _INDICES + index_bytes + hash_bytes, 16 + hash_bytes, word_at(table + _COUNT)
