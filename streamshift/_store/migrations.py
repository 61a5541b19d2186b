"""Reads the model files of earlier formats."""

from __future__ import annotations

import hashlib
import io
import json
import math
import zlib
from typing import IO, Any

import numpy as np

from streamshift._engine import snapshot_from_format_1
from streamshift._store.classes import revive


def _read_format_1(content: bytes, max_bytes: int) -> Any:
    """It is a SHA-256, and then under zlib a line of JSON and the arrays that it lists."""
    checksum, packed = content[:32], content[32:]
    if hashlib.sha256(packed).digest() != checksum:
        raise ValueError("its checksum is wrong")
    stream, body = zlib.decompressobj(), io.BytesIO()
    body.write(stream.decompress(packed, max_bytes))
    if not stream.eof:
        raise ValueError("it is past the limit of 2 GiB")
    body.seek(0)
    return _decode(json.loads(body.readline()), body)


def _decode(value: Any, body: IO[bytes]) -> Any:
    """Whatever JSON lacks is an object with one key, which names its kind."""
    match value:
        case list():
            return [_decode(item, body) for item in value]
        case {"tuple": list(items)}:
            return tuple(_decode(items, body))
        case {"dict": list(pairs)}:
            return dict(_decode(pairs, body))
        case {"array": [str(code), list(shape)]}:
            dtype = np.dtype(code)
            return np.frombuffer(body.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
        case {"object": [str(name), arguments, snapshot]}:
            arguments = _decode(arguments, body)
            return revive(name, arguments, snapshot_from_format_1(_decode(snapshot, body)))
    return value


READERS = {1: _read_format_1}
