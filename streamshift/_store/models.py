"""A model file: a line that says what it is, and the engine's archive in one Zstandard frame."""

from __future__ import annotations

import io
import os
import re
from typing import IO, Any, NoReturn

import zstandard

from streamshift._engine import (
    NewerVersionError,
    describe,
    from_archive,
    is_ours,
    show,
    to_archive,
)
from streamshift._store import classes, migrations
from streamshift._store.writing import replacing

FORMAT = 2
MAX_BYTES = 2**31
_TOO_LARGE = "it is past the limit of 2 GiB, so streamshift did not write it"
_SIGNATURE = re.compile(rb"streamshift model ([1-9]\d{0,8})\n")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file. If that fails, a file that was there is left whole.

    A model that holds a River model or a function of yours is refused: use `pickle` for it.

    Examples
    --------
    >>> import pathlib, tempfile, streamshift
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     streamshift.save(streamshift.tracking.LinearRegressor(), f"{folder}/fares.ssm")
    ...     print(pathlib.Path(folder, "fares.ssm").read_bytes()[:17])
    b'streamshift model'

    """
    content = to_bytes(model)
    with replacing(path) as file:
        file.write(content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It goes on exactly as the saved one would have.

    Examples
    --------
    >>> import tempfile, streamshift
    >>> model = streamshift.tracking.LinearClassifier()
    >>> model.learn_one({"km": 40}, "late")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     streamshift.save(model, f"{folder}/parcels.ssm")
    ...     streamshift.load(f"{folder}/parcels.ssm").predict_one({"km": 40})
    'late'

    """
    with open(path, "rb") as file:
        return _read(file, show(os.fspath(path)), os.fstat(file.fileno()).st_size)


def to_bytes(model: Any) -> bytes:
    if not is_ours(model):
        refuse(model)
    with model._holding():
        return b"streamshift model %d\n" % FORMAT + compress(to_archive(model, _describe))


def from_bytes(content: bytes, name: str = "The model") -> Any:
    return _read(io.BytesIO(content), name, len(content))


def compress(content: bytes) -> bytes:
    if len(content) > MAX_BYTES:
        raise ValueError("The model is past the limit of 2 GiB for a file. Lower max_features.")
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)


def decompress(frame: bytes) -> bytes:
    """A frame states its size, so one that is too large is refused before it takes any memory."""
    if not 0 <= zstandard.frame_content_size(frame) <= MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    return zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False)


def refuse(value: Any) -> NoReturn:
    raise TypeError(
        f"streamshift.save cannot store a {type(value).__name__}. A model file holds only "
        "streamshift's own estimators and custom ones at the top of a module, whose feature names, "
        "labels and event ids are strings, numbers or tuples. Use pickle for this model."
    )


def _describe(value: Any) -> list[Any]:
    name = classes.stored_name(type(value))
    return [name, *describe(value)[1:]] if name else refuse(value)


def _read(file: IO[bytes], name: str, size: int) -> Any:
    signature = _SIGNATURE.fullmatch(file.readline(40))
    if not signature:
        raise ValueError(f"{name} is not a model file. Give one that streamshift.save wrote.")
    try:
        if (version := int(signature[1])) > FORMAT:
            raise NewerVersionError(f"format {version}")
        if size > MAX_BYTES:
            raise ValueError(_TOO_LARGE)
        if version == FORMAT:
            model = from_archive(decompress(file.read()), lambda parts: classes.revive(*parts))
        else:
            model = migrations.READERS[version](file.read(), MAX_BYTES)
        if not is_ours(model):
            raise ValueError("its content is no model")
    except (NewerVersionError, classes.NotImportedError) as error:
        raise ValueError(f"{name} cannot be read. {error}") from None
    except Exception as error:  # a forged file may be wrong in any way
        problem = f"{name} is cut off or altered ({error}). Restore it from a copy."
        raise ValueError(problem) from error
    return model
