"""Compiles ahead of time, in processes of its own that fill the disk cache."""

from __future__ import annotations

import contextlib
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import streamshift
from streamshift import tracking
from streamshift._engine import Calls, Table, cache, on_first_compile, processors


def warm(models: Sequence[Any], progress: Callable[[int, int], None]) -> Path:
    """Compile some stacks for each portable class of processor that runs here. Give the folder.

    With none, it compiles the default models.
    """
    models = models or [tracking.TrackingClassifier(), tracking.TrackingRegressor()]
    with contextlib.ExitStack() as stack:
        settings = [
            {"NUMBA_CPU_NAME": each.name, "NUMBA_CPU_FEATURES": each.features}
            for each in processors.portable()
        ]
        processes = [stack.enter_context(_compiling(models, each)) for each in settings]
        for done, process in enumerate(processes):
            progress(done, len(processes))
            problem = process.communicate()[1].strip().rpartition("\n")[2]
            if process.returncode:
                raise OSError(f"Compiling failed with status {process.returncode}. {problem}")
    return cache.folders()[-1]


@contextlib.contextmanager
def with_second_core(models: Sequence[Any]) -> Iterator[None]:
    """Once this process has to compile, have another compile some stacks, from the last one on."""
    with contextlib.ExitStack() as stack:

        def start() -> None:
            if len(models) > 1 and (os.cpu_count() or 1) > 1:
                stack.enter_context(_compiling(models[::-1], {}))

        with on_first_compile(start):
            yield


@contextlib.contextmanager
def _compiling(models: Sequence[Any], settings: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with tempfile.TemporaryFile() as file:
        pickle.dump([model.clone() for model in models], file)
        file.seek(0)
        command, environment = [sys.executable, "-m", __name__], os.environ | settings
        with subprocess.Popen(
            command, stdin=file, stderr=subprocess.PIPE, env=environment, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def _compile(models: Sequence[Any]) -> None:
    """Run the code of the stacks' layers and of their properties, and then the evaluator's."""
    X = np.arange(8.0).reshape(4, 2)
    for model in models:
        model._run(Table.of(X), Calls.predicting(np.arange(len(X))))
        for layer in model._layers():
            inspect.getmembers(layer)
    tracking.LinearRegressor().explain_one({})  # which `serve` does before it is ready
    streamshift.evaluate.prequential((X, X[:, 0] > 3), tracking.LinearClassifier())


if __name__ == "__main__":
    _compile(pickle.load(sys.stdin.buffer))
