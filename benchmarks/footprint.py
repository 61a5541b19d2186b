"""Start-up time and memory: `python benchmarks/footprint.py`. It needs Linux."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from streams import show

from streamshift import evaluate, tracking


def measure(*arguments, **environment):
    """Give the seconds and the peak megabytes of a Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, *arguments], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return f"{time.perf_counter() - start:.1f} s", f"{usage.ru_maxrss / 1024:.0f} MB"


def start_up(folder):
    script = "from streamshift import tracking; tracking.TrackingClassifier().predict_one({'a': 1})"
    for cache in "cold", "warm":
        show(f"first prediction, {cache} cache", *measure("-c", script, NUMBA_CACHE_DIR=folder))


def long_files(folder):
    rows = np.random.default_rng(0).normal(size=(50_000, 8))
    cells = (
        [*(f"{v:.4f}" for v in x), f"shop {t % 8}", str(x[0] > x[1])] for t, x in enumerate(rows)
    )
    lines = "".join(",".join(each) + "\n" for each in cells)
    for copies in 1, 1, 10:  # the first run fills the cache
        path = Path(folder, "rows.csv")
        with path.open("w") as file:
            file.writelines(["a,b,c,d,e,f,g,h,shop,y\n", *[lines] * copies])
        figures = measure(
            "-m", "streamshift", "compare", str(path), "--target", "y", "--ignore", "shop"
        )
        show(f"compare, {copies * len(rows):,} rows", *figures)


def gain_from_second_core(run):
    cores, seconds = sorted(os.sched_getaffinity(0)), []
    for count in 1, 2:
        os.sched_setaffinity(0, cores[:count])
        seconds.append(min(timeit.repeat(run, number=1, repeat=3)))
    os.sched_setaffinity(0, cores)
    return f"{seconds[0] / seconds[1]:.2f}"


def second_core(folder):
    """Time `compare` on the long file with one core, and with two."""
    path = Path(folder, "rows.csv")
    for flag in "--ignore", "--key":
        arguments = "compare", str(path), "--target", "y", flag, "shop"
        run = functools.partial(measure, "-m", "streamshift", *arguments)
        show(f"the gain from a second core, with {flag} shop", gain_from_second_core(run))
    frame = pd.read_csv(path)
    for role in "ignore", "key":
        run = functools.partial(evaluate.compare, frame, target="y", **{role: "shop"})
        show(f"the same for a frame, with {role}=", gain_from_second_core(run))


def model_size():
    X = np.random.default_rng(0).normal(size=(10_000, 50))
    y = X[:, :7].argmax(axis=1)
    tracking.TrackingClassifier().learn_many(X[:100], y[:100])  # loads the compiled code
    tracemalloc.start()
    model = tracking.TrackingClassifier()
    for count in range(1, 11):
        model.learn_many(X, y)
        if count in (1, 10):
            show(f"model after {count * len(X):,} rows", megabytes())
    model.learn_many(X, event_id=range(len(X)))
    show("with a full queue of pending events", megabytes())


def megabytes():
    return f"{tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(scratch)
        long_files(scratch)
        second_core(scratch)
    model_size()
