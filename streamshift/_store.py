"""Model files: a line that says what the file is, a checksum, and a compressed body.

The body is a line of JSON and then the raw arrays. Loading runs no code from the file: it only
calls the constructors of public classes of the packages in `_PACKAGES`.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import io
import json
import math
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from river import base

from streamshift._engine import show
from streamshift._engine.estimator import FORMAT, arguments_of, restore, session_of

MAX_BYTES = 2**31
_TOO_LARGE = "it is past the limit of 2 GiB, so streamshift did not write it"
_GREATEST_RATIO = 1032  # of zlib's compression
_SIGNATURE = re.compile(rb"streamshift model (\d{1,9})\n")
_PACKAGES = "tracking", "adapt", "semi", "active", "imbalance", "positive", "monitor"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file. If that fails, a file that was there is left whole.

    A model that holds a River model or a function of yours is refused: use `pickle` for it.
    """
    content = to_bytes(model)
    with replacing(path) as file:
        file.write(content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It goes on exactly as the saved one would have."""
    with open(path, "rb") as file:
        return _read(file, show(os.fspath(path)), os.fstat(file.fileno()).st_size)


def to_bytes(model: Any) -> bytes:
    if not session_of(model):
        raise TypeError(_refusal(model))
    arrays: list[np.ndarray] = []
    header = json.dumps(_encode(model, arrays)).encode()
    if len(header) + 1 + sum(array.nbytes for array in arrays) > MAX_BYTES:
        raise ValueError("The model is past the limit of 2 GiB for a file. Lower max_features.")
    packed = zlib.compress(b"".join([header, b"\n", *(array.tobytes() for array in arrays)]), 1)
    return b"streamshift model %d\n" % FORMAT + hashlib.sha256(packed).digest() + packed


def from_bytes(content: bytes, name: str = "The model") -> Any:
    return _read(io.BytesIO(content), name, len(content))


def _read(file: IO[bytes], name: str, size: int) -> Any:
    signature = _SIGNATURE.fullmatch(file.readline(40))
    if not signature:
        raise ValueError(f"{name} is not a model file. Give one that streamshift.save wrote.")
    if (version := int(signature[1])) > FORMAT:
        raise ValueError(
            f"{name} has format {version}, which is newer than this streamshift reads "
            f"({FORMAT}). Upgrade streamshift."
        )

    def damaged(cause: object) -> ValueError:
        return ValueError(f"{name} is cut off or altered ({cause}). Restore it from a copy.")

    if size > MAX_BYTES:
        raise damaged(_TOO_LARGE)
    checksum, packed = file.read(32), file.read()
    if not version or hashlib.sha256(packed).digest() != checksum:
        raise damaged("its checksum is wrong")
    try:
        body = io.BytesIO(_inflate(packed))
        model = _decode(json.loads(body.readline()), body, version)
    except Exception as error:  # the checksum fits, so the file was forged: anything may be wrong
        raise damaged(error) from error
    if not session_of(model):
        raise damaged("its content is no model")
    return model


def _inflate(packed: bytes) -> bytes:
    """Decompress. What might be too large is measured first, in little memory."""
    if len(packed) * _GREATEST_RATIO > MAX_BYTES:
        stream, size = zlib.decompressobj(), 0
        for start in range(0, len(packed), 4096):
            size += len(stream.decompress(packed[start : start + 4096]))
            if size > MAX_BYTES:
                raise ValueError(_TOO_LARGE)
    return zlib.decompress(packed)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Give JSON. Whatever JSON lacks is an object with one key, which names its kind."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value.astype(value.dtype.newbyteorder("<")))
        return {"array": [arrays[-1].dtype.str, value.shape]}
    if type(value) is list:
        return [_encode(item, arrays) for item in value]
    if type(value) is tuple:
        return {"tuple": _encode(list(value), arrays)}
    if type(value) is dict:
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    package = type(value).__module__.removeprefix("streamshift.").partition(".")[0]
    if _loadable(name := f"{package}.{type(value).__name__}") is type(value):
        session = session_of(value)
        parts = [name, arguments_of(value), session and session.snapshot()]
        return {"object": _encode(parts, arrays)}
    raise TypeError(_refusal(value))


def _decode(value: Any, body: IO[bytes], version: int) -> Any:
    match value:
        case list():
            return [_decode(item, body, version) for item in value]
        case {"tuple": list(items)}:
            return tuple(_decode(items, body, version))
        case {"dict": list(pairs)}:
            return dict(_decode(pairs, body, version))
        case {"array": [str(code), list(shape)]}:
            dtype = np.dtype(code)
            array = np.frombuffer(body.read(math.prod(shape) * dtype.itemsize), dtype)
            return array.reshape(shape).astype(dtype.newbyteorder("="))
        case {"object": [str(name), arguments, snapshot]}:
            if not (cls := _loadable(name)):
                raise ValueError(f"it holds a {show(name)}, which may need a newer streamshift")
            arguments = _decode(arguments, body, version)
            if snapshot is None:
                return cls(**arguments)
            return restore(cls, arguments, _decode(snapshot, body, version), version)
    return value


def _loadable(name: str) -> type | None:
    """Find an estimator or a step-size rule by its public name, such as tracking.IDBD."""
    package, _, member = name.partition(".")
    module = importlib.import_module(f"streamshift.{package}") if package in _PACKAGES else None
    found = getattr(module, member) if module and member in module.__all__ else None
    return found if isinstance(found, type) and issubclass(found, base.Base) else None


def _refusal(value: Any) -> str:
    return (
        f"streamshift.save cannot store a {type(value).__name__}. A model file holds only "
        "streamshift's own estimators, whose feature names, labels and event ids are strings, "
        "numbers or tuples. Use pickle for this model."
    )
