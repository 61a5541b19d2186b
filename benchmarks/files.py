"""Measure the reading of files and the checks of a table. See docs/files.md."""

import gzip
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from streams import main

from streamshift import evaluate, stream
from streamshift.stream.checks import open_feed, screen
from streamshift.stream.roles import Roles

RANDOM = np.random.default_rng(0)
SCRATCH = Path((_FOLDER := tempfile.TemporaryDirectory()).name)


def seconds(work, *arguments, **keywords):
    start = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - start


def parcels(rows):
    return pd.DataFrame(
        {
            "sent": pd.date_range("2020-01-01", periods=rows, freq="min"),
            "town": RANDOM.choice(["Aberly", "Brook", "Corran"], rows),
            "km": RANDOM.uniform(1, 2400, rows).round(1),
            "fee": RANDOM.uniform(1, 2400, rows).round(2),
            "load": RANDOM.integers(0, 99, rows),
            "late": RANDOM.choice(["yes", "no"], rows),
        }
    )


def read_all(path):
    return sum(1 for _ in stream.read(path).chunks())


def speed(folder):
    parcels(1_000_000).to_csv(path := SCRATCH / "rows.csv", index=False)
    ours, theirs = seconds(read_all, path), seconds(pd.read_csv, path, parse_dates=["sent"])
    print(f"a million rows: {ours:.1f} s, {ours / theirs:.1f} times pandas.read_csv")


def growth(folder):
    def numbers(width):
        return pd.DataFrame(RANDOM.normal(size=(200, width)).round(3)).add_prefix("c").to_csv()

    def dates(width):
        days = pd.date_range("2020-01-13", periods=1000).strftime("%d/%m/%Y")
        return pd.DataFrame({f"d{column}": days for column in range(width)}).to_csv()

    def keys(width):
        rows = ({f"k{key}": 1.5 for key in RANDOM.choice(width, 10)} for _ in range(10_000))
        return "\n".join(map(json.dumps, rows))

    for make, width, name in (numbers, 1000, "a.csv"), (dates, 30, "a.csv"), (keys, 300, "a.jsonl"):
        times = []
        for columns in width, 10 * width:
            (SCRATCH / name).write_text(make(columns))
            times.append(seconds(lambda name=name: list(stream.read(SCRATCH / name))))
        print(f"{make.__name__}, {width} to {10 * width}: {times[1] / times[0]:.1f} times as long")


def memory(folder):
    for rows in 500_000, 2_000_000:
        parcels(rows)[::-1].to_csv(path := SCRATCH / "rows.csv", index=False)
        peak = subprocess.check_output([sys.executable, __file__, "--sort", path], text=True)
        print(f"reading and sorting {rows:,} rows: {peak.strip()} MB at the peak")


def bomb(folder):
    (path := SCRATCH / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**24) * 30)
    start = time.process_time()
    try:
        stream.read(path)
    except ValueError:
        print(f"2 GB in a gzip of 2 MB: refused after {time.process_time() - start:.1f} s")


def checks(folder):
    for path in sorted(folder.glob("*.csv.gz")):
        if "yeast" not in path.name:
            source = stream.read(path, "target")
            own = seconds(lambda source=source: screen(open_feed(source, Roles()), ()))
            whole = seconds(evaluate.compare, source, alarms=False)
            print(f"{path.name}: the checks take {own / whole:.1%} of compare")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--sort"]:
        sum(1 for _ in open_feed(sys.argv[2], Roles("late")).chunks())
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        sys.exit(print(int(peak) >> 10))
    main(__doc__, speed, growth, memory, bomb, checks)
