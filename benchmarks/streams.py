"""The real streams that the benchmarks share. docs/benchmarks.md says where each is published."""

import argparse
import itertools
from pathlib import Path

import pandas as pd

from streamshift import stream

ROWS = 20_000
CLASSIFICATION = [
    "elec2",
    "weather",
    "insects_gradual",
    "rialto",
    "outdoor",
    "keystroke",
    "ozone",
    "luxembourg",
    "spam",
    "gas_sensor",
    "shuttle",
    "covtype",
]
REGRESSION = ["bike_hourly", "metro_traffic", "air_quality", "beijing_pm25"]


def parser(description, parts):
    """Make the parser of a script with some parts, which by default runs them all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds NAME.csv.gz, with a column 'target'")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    return parser


def main(description, *parts):
    """Run the parts that the command line asks for, each under its name and its docstring."""
    parts = {part.__name__: part for part in parts}
    options = parser(description, parts).parse_args()
    for name in options.only:
        print(f"\n{name}. {parts[name].__doc__ or ''}")
        parts[name](options.folder)


def load(folder, name, rows=ROWS):
    """Give the first rows of a stream, and the name of its column of dates."""
    source = stream.read(folder / f"{name}.csv.gz", "target")
    time = next((name for name, kind in source.columns.items() if kind == "date"), None)
    return list(itertools.islice(source, rows)), time


def show(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def load_arrays(folder, name, rows=ROWS):
    """Give the first rows of a stream of numbers as a matrix and its labels."""
    table = pd.read_csv(folder / f"{name}.csv.gz", nrows=rows)
    return table.drop(columns="target").to_numpy(float), table["target"].to_numpy()
