"""Two files as a source and a target domain, and how their features differ."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from streamshift import stream
from streamshift._engine import clean_class, show
from streamshift.stream.messages import listing
from streamshift.stream.roles import Columns, Roles
from streamshift.stream.source import _open

_KINDS = {"number": "numbers", "text": "categories", "date": "dates"}
_LEAST_DISTANCE, _LEVEL = 0.1, 0.01
_FEWEST_IDS, _DISTINCT = 30, 0.95


class Pair(NamedTuple):
    """The features that two files share, under the source's names, and their labels."""

    label: str
    source: Columns
    target: Columns
    source_labels: np.ndarray  # of objects, with None for missing
    target_labels: np.ndarray
    source_only: list[str]
    target_only: list[str]
    ids: list[str]  # shared, but left out
    notes: list[str]


def read_pair(
    source_path: str | os.PathLike[str],
    target_path: str | os.PathLike[str],
    label: str,
    *,
    ignore: list[str],
    categorical: list[str],
    **spelling: Any,
) -> Pair:
    """Read both files. Columns match in any order and letter case; the target may lack labels."""
    files = _read_both([source_path, target_path], label, ignore, categorical, spelling)
    source, target = files
    if source.columns[source.target] == "date":
        raise ValueError(f"{show(source.target)} holds dates. Name classes or numbers in --target.")
    features, others = ([name for name in each.columns if name != each.target] for each in files)
    folded = {_fold(name): name for name in others if name not in features}
    matches = {name: name if name in others else folded.pop(_fold(name), "") for name in features}
    shared = {name: match for name, match in matches.items() if match}
    if not shared:
        raise ValueError(
            f"The files share no features. The source has {listing(features)}, and the target "
            f"{listing(others)}. Give the columns the same names."
        )
    for name, match in shared.items():
        _check_kinds(name, source.columns[name], target.columns[match])
    source_x, source_y = _load(source, {name: name for name in shared})
    target_x, target_y = _load(target, shared)
    if all(y is None for y in source_y):
        raise ValueError(f"{show(source.target)} has no values in the source, the first file.")
    if target.target and any(y is not None for y in target_y):
        _check_kinds(source.target, source.columns[source.target], target.columns[target.target])
    ids = [name for name in shared if name in source_x and _is_id(source_x[name])]
    if len(ids) == len(source_x):
        raise ValueError(f"The files share only ids: {listing(ids)}. Add some features.")
    return Pair(
        source.target,
        {name: column for name, column in source_x.items() if name not in ids},
        {name: column for name, column in target_x.items() if name not in ids},
        source_y,
        target_y,
        source_only=[name for name in features if name not in shared],
        target_only=[name for name in others if name not in shared.values()],
        ids=ids,
        notes=[
            " ".join([f"The {role} has {len(file):,} rows.", *file.notes])
            for role, file in (("source", source), ("target", target))
        ],
    )


def _read_both(
    paths: list[Any], label: str, ignore: list[str], categorical: list[str], spelling: Any
) -> list[Any]:
    """An option may name a column that only the other file has."""
    headers = [_header(path, label, spelling) for path in paths]
    files: list[Any] = []
    for path, own, other in zip(paths, headers, reversed(headers), strict=True):
        ignored, as_text = (
            [name for name in names if _fold(name) in own or _fold(name) not in other]
            for names in (ignore, categorical)
        )
        wanted = label if not files or _fold(label) in own else None
        files.append(
            _naming(path, stream.read, wanted, ignore=ignored, categorical=as_text, **spelling)
        )
    return files


def _is_id(column: np.ndarray) -> bool:
    """Tell whether nearly every row has a category of its own, from which nothing is learnt."""
    values = [each for each in column.tolist() if isinstance(each, str)]
    return len(values) >= _FEWEST_IDS and len(set(values)) >= _DISTINCT * len(values)


def counters(pair: Pair) -> list[str]:
    """Name the columns of whole numbers that never repeat, though they lie close together."""
    found = []
    for name, source in pair.source.items():
        if source.dtype != object and len(set(source.tolist())) == len(source) >= _FEWEST_IDS:
            rows = len(source) + len(pair.target[name])
            if (source == source.round()).all() and np.ptp(source) < 2 * rows:
                found.append(str(name))
    return found


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _header(path: Any, label: str, spelling: dict[str, Any]) -> set[str]:
    encoding, skip = spelling.get("encoding", "utf-8"), spelling.get("skip", 0)
    table = _naming(Path(path).expanduser(), _open, label, encoding, skip)
    return set(map(_fold, table.names))


def _naming(path: Any, read: Any, *arguments: Any, **keywords: Any) -> Any:
    """Say which of the two files an error is about."""
    try:
        return read(path, *arguments, **keywords)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def _check_kinds(name: str, source: str, target: str) -> None:
    if source != target:
        raise ValueError(
            f"Column {show(name)} holds {_KINDS[source]} in the source, but {_KINDS[target]} in "
            "the target. Spell it alike in both, or name it in --categorical or --ignore."
        )


def _load(file: stream.Source, names: dict[str, str]) -> tuple[Columns, np.ndarray]:
    chunks = list(file.chunks())
    whole = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in file.columns}
    labels = whole[file.target].tolist() if file.target else [None] * len(file)
    y = np.fromiter(map(clean_class, labels), object, len(labels))
    columns: Columns = {name: whole[own] for name, own in names.items()}
    return Roles().split(columns, y, np.ones(len(y))).x, y


class Movement(NamedTuple):
    """How one feature differs. The distance runs from 0 for alike to 1 for disjoint."""

    feature: Hashable
    distance: float  # Kolmogorov-Smirnov for numbers, and total variation for categories
    moved: bool
    source: str
    target: str


def movements(pair: Pair) -> list[Movement]:
    """Compare each feature, the most distant first. Missing counts as a value of its own."""
    found = []
    for name, source in pair.source.items():
        compare = _compare_categories if source.dtype == object else _compare_numbers
        distance, p_value, (before, after) = compare(source, pair.target[name])
        moved = distance >= _LEAST_DISTANCE and p_value < _LEVEL / len(pair.source)
        found.append(Movement(name, float(distance), bool(moved), before, after))
    return sorted(found, key=lambda movement: (not movement.moved, -movement.distance))


def _compare_numbers(source: np.ndarray, target: np.ndarray) -> tuple[float, float, list[str]]:
    columns = (np.where(np.isnan(each), -np.inf, each) for each in (source, target))
    with np.errstate(all="ignore"):  # a lone row has no p-value
        test = stats.ks_2samp(*columns, method="asymp")
    return test.statistic, test.pvalue, [_sum_up(source), _sum_up(target)]


def _compare_categories(source: np.ndarray, target: np.ndarray) -> tuple[float, float, list[str]]:
    """Each column is summed up by the value whose share changed most."""
    first, second = Counter(source.tolist()), Counter(target.tolist())
    values = [*first | second]
    counts = np.array([[first[value], second[value]] for value in values])
    shares = counts / counts.sum(axis=0)
    changes = np.abs(shares[:, 0] - shares[:, 1])
    most = changes.argmax()
    name = "missing" if values[most] is None else show(values[most])
    summaries = [f"{share:.0%} {name}" for share in shares[most]]
    return changes.sum() / 2, stats.chi2_contingency(counts).pvalue, summaries


def _sum_up(column: np.ndarray) -> str:
    present = column[~np.isnan(column)]
    parts = [f"{_round(present.mean(), 4)} ± {_round(present.std(), 2)}"] if len(present) else []
    missing = 1 - len(present) / len(column)
    return ", ".join(parts + [f"{missing:.0%} missing"] * (missing >= 0.005))


def _round(value: float, digits: int) -> str:
    """Keep some significant digits, and write 1,200 and not 1.2e+03."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"
