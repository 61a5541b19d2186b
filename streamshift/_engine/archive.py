"""The one container of all that is stored: MessagePack, with four extension types."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

_ARRAY, _TUPLE, _INTEGER, _OBJECT = range(4)
_MAX_DEPTH = 64  # each level takes much of the C stack


def to_archive(value: Any, replace: Callable[[Any], Any]) -> bytes:
    """Write plain values, tuples and arrays. `replace` gives a plain value for any other."""

    def extend(value: Any) -> Any:
        if type(value) is np.ndarray:
            return msgpack.ExtType(_ARRAY, _header(value.dtype, value.shape) + value.tobytes())
        if type(value) is tuple:
            return msgpack.ExtType(_TUPLE, to_archive(list(value), replace))
        if isinstance(value, dict):  # a read-only argument
            return dict(value)
        if type(value) is int:  # of more than 64 bits
            return msgpack.ExtType(_INTEGER, hex(value).encode())
        if isinstance(value, np.integer | np.floating | np.bool_ | np.str_):
            return value.item()
        return msgpack.ExtType(_OBJECT, to_archive(replace(value), replace))

    return msgpack.packb(value, default=extend, strict_types=True, unicode_errors="surrogatepass")


def from_archive(content: bytes, revive: Callable[[Any], Any], depth: int = 0) -> Any:
    """Read what `to_archive` wrote. `revive` undoes its `replace`. Arrays are read-only."""

    def extend(code: int, data: bytes) -> Any:
        if code == _ARRAY:
            dtype, shape = _parse_header(data[1 : data[0] + 1])
            return np.frombuffer(data, dtype, offset=data[0] + 1).reshape(shape)
        if code == _INTEGER:
            return int(data, 16)
        if depth == _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        return (tuple if code == _TUPLE else revive)(from_archive(data, revive, depth + 1))

    return msgpack.unpackb(
        content, ext_hook=extend, strict_map_key=False, unicode_errors="surrogatepass"
    )


@functools.lru_cache(1024)
def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header = msgpack.packb([dtype.str, shape])
    return bytes([len(header)]) + header


@functools.lru_cache(1024)
def _parse_header(header: bytes) -> tuple[np.dtype[Any], list[int]]:
    code, shape = msgpack.unpackb(header)
    return np.dtype(code), shape
