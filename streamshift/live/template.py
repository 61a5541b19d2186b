"""Makes each key's learner, packs it into bytes, and brings it back.

A packed state is one Zstandard frame: a line of JSON, a line that lists the arrays, the arrays, and
the pending rows. It holds snapshots only. The classes and their arguments are the template's.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec
import numpy as np
import zstandard

from streamshift import _store
from streamshift._engine import Classifier, MultiLabelClassifier, Regressor, Wrapper
from streamshift._engine.estimator import FORMAT as SNAPSHOT_FORMAT
from streamshift._engine.estimator import arguments_of, restore, session_of
from streamshift._engine.targets import Numbers
from streamshift.live.learner import Learner

FORMAT = 1
"""The version of packed states and of state folders."""

_SPARE_BYTES = 2**25
_OBJECT_BYTES = 20_000  # the Python objects of a layer
_ENTRY_BYTES = 400  # and those of a feature or a pending event

Snapshots = list[dict[str, Any]]


class Template:
    """A frozen copy of a stack, trained or not, from which every key starts."""

    def __init__(self, model: Any) -> None:
        if not issubclass(type(model), Classifier | Regressor | Wrapper | MultiLabelClassifier):
            raise TypeError(
                "The template must be one of streamshift's classifiers or regressors, or a stack "
                f"of layers on one, not a {type(model).__name__}."
            )
        self.content = _store.to_bytes(model)
        self.model = _store.from_bytes(self.content)
        self.regresses = isinstance(self.model._session.space.targets, Numbers)
        self._stack = [type(layer).__name__ for layer in _layers(self.model)]
        self._snapshots = [layer.snapshot() for layer in self.model._session.layers()]
        self._spares: dict[Hashable, list[tuple[Any, int]]] = {}
        self._spare_bytes = 0
        # With zlib, as in model files, this was most of the cost of a checkpoint.
        self._compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self._decompress = zstandard.ZstdDecompressor().decompress

    def is_saved_in(self, content: bytes) -> bool:
        """Tell whether a model file, which may be of an earlier format, holds this template."""
        return _store.to_bytes(_store.from_bytes(content)) == _store.to_bytes(self.model)

    def pack(self, learner: Learner) -> bytes:
        snapshots = [layer.snapshot() for layer in learner.model._session.layers()]
        header = {
            "format": [FORMAT, SNAPSHOT_FORMAT],
            "stack": self._stack,
            "events": learner.events,
            "workspace": snapshots[0]["workspace"],
            "pending": [(id_, len(row), said) for id_, (row, said) in learner.pending.items()],
        }
        layers = [snapshot["arrays"] for snapshot in snapshots]
        listing = [
            [(path, _code(array.dtype), array.shape) for path, array in arrays.items()]
            for arrays in layers
        ]
        parts = [json.dumps(header).encode(), b"\n", msgspec.json.encode(listing), b"\n"]
        parts += [array for arrays in layers for array in arrays.values()]
        parts += [row for row, _ in learner.pending.values()]
        return self._compress(b"".join(parts))

    def unpack(self, state: bytes | None) -> Learner:
        """Give the learner that was packed or, for None, a new key's."""
        if state is None:
            return Learner(self._model_of(self._snapshots, SNAPSHOT_FORMAT))
        try:
            return self._unpack(state)
        except Exception as error:  # anything may be wrong with bytes from outside
            raise ValueError(f"A key's state cannot be read: {error}.") from error

    def recycle(self, learner: Learner) -> int:
        """Keep a model that is done with for another key, since building one is slow.

        It gives the bytes of the models that it let go of.
        """
        space, size, freed = learner.space, weigh(learner), 0
        kind = _kind([space.sizes.features, space.sizes.rows], space.targets.labels)
        self._spares.setdefault(kind, []).append((learner.model, size))
        self._spare_bytes += size
        while self._spare_bytes > _SPARE_BYTES:
            freed += self._take_spare(next(iter(self._spares)))[1]
        return freed

    def _take_spare(self, kind: Hashable) -> tuple[Any, int]:
        model, size = self._spares[kind].pop()
        self._spare_bytes -= size
        if not self._spares[kind]:
            del self._spares[kind]
        return model, size

    def _unpack(self, state: bytes) -> Learner:
        if not 0 <= zstandard.frame_content_size(state) <= _store.MAX_BYTES:
            raise ValueError("it is past the limit of 2 GiB")
        first, listing, body = self._decompress(state).split(b"\n", 2)
        header = json.loads(first)
        version, snapshot_version = header["format"]
        if version > FORMAT or snapshot_version > SNAPSHOT_FORMAT:
            raise ValueError("a newer streamshift wrote it, so upgrade streamshift")
        if header["stack"] != self._stack:
            raise ValueError(f"it is of another template, a {header['stack'][-1]!r}")
        snapshots, start = [], 0
        for places in _places(listing):
            arrays = {}
            for path, dtype, shape in places:
                arrays[path] = array = np.ndarray(shape, dtype, body, start)
                start += array.nbytes
            snapshots.append({"workspace": None, "arrays": arrays})
        workspace = snapshots[0]["workspace"] = header["workspace"]
        for table in "features", "classes", "pending":
            workspace[table] = _tuples(workspace[table])
        pending = {}
        for event_id, length, prediction in header["pending"]:
            pending[event_id] = body[start : start + length], prediction
            start += length
        return Learner(self._model_of(snapshots, snapshot_version), header["events"], pending)

    def _model_of(self, snapshots: Snapshots, version: int) -> Any:
        workspace = snapshots[0]["workspace"]
        kind = _kind(workspace["capacity"], workspace["classes"])
        if version != SNAPSHOT_FORMAT or kind not in self._spares:
            model = None
            for layer, snapshot in zip(_layers(self.model), snapshots, strict=True):
                arguments = arguments_of(layer) | ({} if model is None else {"model": model})
                model = restore(type(layer), arguments, snapshot, version)
            return model
        model, _ = self._take_spare(kind)
        model._session.recycle()
        for session, snapshot in zip(model._session.layers(), snapshots, strict=True):
            session.restore(snapshot)
        return model


def weigh(learner: Learner) -> int:
    """Estimate the memory that a learner takes."""
    features = learner.space.features.keys
    return (
        sum(layer.nbytes() + _OBJECT_BYTES for layer in learner.model._session.layers())
        + sum(len(category) for _, category in features if category)
        + _ENTRY_BYTES * (len(features) + len(learner.pending))
        + learner.pending_bytes
    )


def _layers(model: Any) -> Iterator[Any]:
    """Give the estimators of a stack, from the innermost."""
    if session_of(inner := getattr(model, "model", None)):
        yield from _layers(inner)
    yield model


def _kind(capacity: list[int], classes: list[Any]) -> Hashable:
    return *capacity, repr(list(classes))  # True equals 1, but is answered as true


@functools.cache
def _code(dtype: np.dtype[Any]) -> str:
    return dtype.str


@functools.lru_cache(256)
def _places(listing: bytes) -> list[list[tuple[str, np.dtype[Any], tuple[int, ...]]]]:
    layers = [
        [(path, np.dtype(code), tuple(shape)) for path, code, shape in arrays]
        for arrays in json.loads(listing)
    ]
    if any(dtype.hasobject for arrays in layers for _, dtype, _ in arrays):
        raise ValueError("it has an array of objects")
    return layers


def _tuples(values: list[Any]) -> tuple[Any, ...]:
    """Give back the tuples that JSON made lists of."""
    return tuple([_tuples(value) if type(value) is list else value for value in values])
