"""Compiled code on disk, with one file for each function and signature.

Numba's own cache watches only the file that defines a function, ignores a folder that it cannot
write to, serves only the processor that filled it, and raises if a file is damaged.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import AppDirs

from streamshift._engine.compiler import processors, sources
from streamshift._engine.compiler.handle import Reference

_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__


class DiskCache(caching.NullCache):
    """Stands in for the cache of a Numba function. Whatever goes wrong in it is only a miss.

    Parameters
    ----------
    function, options
        What is compiled, and how.
    kinds
        Numba types that sway the code, though they are not in its signature.

    """

    def __init__(self, function: Any, options: dict[str, Any], *kinds: Any) -> None:
        self._module, self._kinds = function.__module__, kinds
        self._name = function.__qualname__, function.__code__.co_firstlineno, options
        sources.digest(self._module)  # now, while the files are those that were imported

    def key(self, signature: Any) -> str:
        """Digest all that sways the code, but for the processor."""
        kinds = [*numba.core.sigutils.normalize_signature(signature)[0], *self._kinds]
        classes = [cls for kind in kinds for cls in _classes(kind)]
        digests = list(map(sources.digest, [self._module, *(cls.__module__ for cls in classes)]))
        settings = _VERSIONS, sys.platform, numba.config.BOUNDSCHECK, int(numba.config.OPT)
        parts = self._module, self._name, list(map(str, kinds)), classes, digests, settings
        return _digest(parts) if all(digests) else f"transient{id(self)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        key, present = self.key(signature), processors.present()
        # A process that compiles for a portable class must not make do with a lesser one.
        others = [] if present in processors.PORTABLE else processors.portable()
        for processor in present, *others:
            for folder in folders():
                with contextlib.suppress(OSError, zlib.error):
                    content = zlib.decompress((folder / _file_name(key, processor)).read_bytes())
                    return self.rebuild(context, *pickle.loads(content))
        if "ipykernel" in sys.modules or os.isatty(2):
            explain_wait()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        key = self.key(signature)
        if key.startswith("transient") or result.library.has_dynamic_globals:
            return
        path = folders()[-1] / _file_name(key, processors.present())
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        with contextlib.suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                # zlib's checksum is what tells a damaged file.
                draft.write_bytes(zlib.compress(serialize.dumps(self.reduce(result)), 1))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def reduce(self, result: Any) -> tuple[Any, ...]:
        return result._reduce()

    def rebuild(self, context: Any, *parts: Any) -> Any:
        return compiler.CompileResult._rebuild(context, *parts)


@functools.cache
def explain_wait() -> None:
    """Say, once, why nothing seems to happen."""
    notice = "streamshift is compiling for this machine. That may take half a minute, once."
    print(notice, file=sys.stderr, flush=True)


def folders() -> list[Path]:
    """List the folders that are read. The last is also written to."""
    return _folders(numba.config.CACHE_DIR)


@functools.cache
def _folders(chosen: str) -> list[Path]:
    first = Path(chosen, "streamshift") if chosen else Path(__file__).parents[2] / "__pycache__"
    try:
        first.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=first).close()
    except OSError:
        return [first, Path(AppDirs("numba", False).user_cache_dir, "streamshift")]
    return [first]


def _file_name(key: str, processor: processors.Processor) -> str:
    return f"{key}.{_digest(processor)[:8]}.nbi"


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def _classes(kind: Any) -> Iterator[type]:
    """Give the NamedTuples within a type, whose methods may be part of the code."""
    if isinstance(kind, Reference | numba.types.BaseNamedTuple):
        yield kind.instance_class
    if isinstance(kind, Reference | numba.types.BaseTuple):
        for field in kind.fields.values() if isinstance(kind, Reference) else kind:
            yield from _classes(field)
