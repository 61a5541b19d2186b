"""Two files as a source and a target domain."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import clean_class, dates, show
from streamshift._spelling import spellings
from streamshift.stream.checks import screen
from streamshift.stream.checks.sentinels import find_sentinel, sentinel_finding
from streamshift.stream.chunk import Columns
from streamshift.stream.datasets import InMemory
from streamshift.stream.feeds import Feed, Finding
from streamshift.stream.formats.table import ReadOptions
from streamshift.stream.messages import find_column, fold, listing
from streamshift.stream.roles import Roles
from streamshift.stream.source import Source, as_source
from streamshift.stream.survey import FEW_VALUES, Scan

_KINDS = {"number": "numbers", "text": "categories", "date": "dates"}
_BLANKS: dict[str, Any] = {"number": np.nan, "text": None, "date": np.datetime64("NaT", "us")}
_FEWEST_ROWS, _MOST_NAMES, _MOST_YEARS = 30, 20, 5  # for a column to be seen to name its file


class Pair(NamedTuple):
    """The features that two files share, under the source's names, and their labels.

    Categories and classes are spelled as in the target, which is where a model will go on.
    """

    label: str
    source: Columns
    target: Columns
    source_labels: np.ndarray  # of objects, with None for missing
    target_labels: np.ndarray
    source_only: Sequence[str] = ()
    target_only: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    codes: Sequence[Hashable] = ()  # categories that may look like numbers
    target_names: Mapping[Hashable, Hashable] = {}  # by the source's
    labeled: tuple[Columns, np.ndarray] | None = None  # target rows whose labels may be learnt

    def without(self, columns: Iterable[Hashable], time: Hashable) -> Pair:
        """Leave out some of the target's columns. The time still gives its weekday and hour."""
        gone = {time} | {n for each in columns if each != time for n in _features_of(str(each))}
        kept = [name for name in self.source if self.target_names.get(name) not in gone]
        source, target = ({n: each[n] for n in kept} for each in (self.source, self.target))
        return self._replace(source=source, target=target)


def read_pair(
    paths: tuple[Path, Path],
    label: str,
    options: ReadOptions,
    *,
    ignore: list[str],
    categorical: list[str],
    trust: list[str],
    labeled: Path | None = None,
) -> Pair:
    """Read both files. Columns match in any order and letter case; the target may lack labels."""
    source, target = _read_both(paths, label, options, ignore, categorical)
    label = str(source.target)
    features, others = ([n for n in each.columns if n != each.target] for each in (source, target))
    folded = {fold(name): name for name in others if name not in features}
    matches = {name: name if name in others else folded.pop(fold(name), "") for name in features}
    shared = {name: match for name, match in matches.items() if match}
    if not shared:
        raise ValueError(
            f"The files share no features. The source has {listing(features)}, and the target "
            f"{listing(others)}. Give the columns the same names."
        )
    old, new = _load(source, {name: name for name in [*shared, label]}), _load(target, shared)
    labels = (
        _load(target, {label: target.target})[label]
        if target.target
        else np.full(len(target), None)
    )
    if not _has_values(old[label]):
        raise ValueError(f"{show(label)} has no values in the source, the first file.")
    for name, match in (
        shared | ({label: str(target.target)} if _has_values(labels) else {})
    ).items():
        _check_kinds(name, source.columns[name], target.columns[match])
    new[label] = labels
    few = None if labeled is None else _read_labeled(labeled, label, options, source, [*shared])
    for name in *shared, label:
        old[name] = _spelled_as(new[name], old[name])
        if few:
            few[name] = _spelled_as(old[name], _spelled_as(new[name], few[name]))
    trusted = [find_column(name, source.columns, "trust") for name in trust]
    roles, findings = _screen(old, new, label, [name for name in trusted if name in old])
    before, after = roles.split(old), roles.split(new)
    if not before.x:
        raise ValueError(f"The files share only ids: {listing(roles.ignore)}. Add some features.")
    names = [n for n in before.x if n not in trusted and _names_its_file(before.x[n], after.x[n])]
    if names and len(names) < len(before.x):
        message = (
            f"These columns only tell which file a row is from, so they are left out: "
            f"{listing(names)}. --trust keeps them."
        )
        findings.append(Finding("file_name", names, message).announced())
        for feature in names:
            del before.x[feature], after.x[feature]
    given = roles.split(few) if few else None
    return Pair(
        label,
        before.x,
        after.x,
        _cleaned(before.y),
        _cleaned(after.y),
        source_only=[name for name in features if name not in shared],
        target_only=[name for name in others if name not in shared.values()],
        findings=findings,
        notes=[
            " ".join([f"The {role} has {len(file):,} rows.", *file.notes])
            for role, file in (("source", source), ("target", target))
        ],
        codes=list(source._conversion.codes),
        target_names={
            own: theirs
            for name, match in shared.items()
            for own, theirs in zip(_features_of(name), _features_of(match), strict=True)
        },
        labeled=given and ({name: given.x[name] for name in before.x}, _cleaned(given.y)),
    )


def _cleaned(labels: np.ndarray) -> np.ndarray:
    return np.fromiter(map(clean_class, labels.tolist()), object)


def _features_of(column: str) -> list[str]:
    return [column, *dates.feature_names(column)]


def _names_its_file(source: np.ndarray, target: np.ndarray) -> bool:
    """Tell a column such as a site or a year, whose few values are each in one file alone."""
    if min(len(source), len(target)) < _FEWEST_ROWS:
        return False
    old, new = ({*_cleaned(column)} - {None} for column in (source, target))
    if not old or not new or old & new:
        return False
    if source.dtype == object:
        return max(len(old), len(new)) <= _MOST_NAMES
    are_whole = all(isinstance(value, int) for value in old | new)
    return len(old) == 1 or (are_whole and max(len(old), len(new)) <= _MOST_YEARS)


def _read_labeled(
    path: Path, label: str, options: ReadOptions, source: Source, features: list[str]
) -> Columns:
    """Read some labeled target rows, with each column of the kind that it has in the source."""
    with _naming(path):
        scan = Scan(path, label, options).run()
        own = {name: find_column(name, scan.table.names, "feature") for name in features}
        texts = [own[name] for name in features if source.columns[name] == "text"]
        file = as_source(scan, label, [], texts)
        own[label] = str(file.target)
        columns: Columns = {}
        for name, match in own.items():
            if match in file.columns:
                _check_kinds(name, source.columns[name], file.columns[match])
                columns |= _load(file, {name: match})
            else:  # a column with no values
                columns[name] = np.full(len(file), _BLANKS[source.columns[name]])
        if not _has_values(columns[label]):
            raise ValueError(f"{show(label)} has no values. --labeled needs rows with labels.")
    return columns


def _read_both(
    paths: tuple[Path, Path], label: str, options: ReadOptions, *named: list[str]
) -> list[Source]:
    """An option may name a column that only the other file has."""
    scans = []
    for path in paths:
        with _naming(path):
            scans.append(Scan(path, label, options).run())
    headers = [set(map(fold, scan.table.names)) for scan in scans]

    def read(codes: set[str]) -> Iterator[Source]:
        for path, scan, own, other in zip(paths, scans, headers, headers[::-1], strict=True):
            ignored, as_text = (
                [n for n in of if fold(n) in own or fold(n) not in other] for of in named
            )
            as_text += [name for name in scan.table.names if fold(name) in codes]
            wanted = label if scan is scans[0] or fold(label) in own else None
            with _naming(path):
                yield as_source(scan, wanted, ignored, as_text)

    files = list(read(set()))
    # Only one of the files may show, as by a leading zero, that a column's numbers are codes.
    source, target = ({*map(fold, file._conversion.codes)} for file in files)
    return files if source == target else list(read(source | target))


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Say which of the two files an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _load(file: Source, names: dict[str, str]) -> Columns:
    chunks = list(file._exact_chunks(names.values()))
    return {name: np.concatenate([chunk[own] for chunk in chunks]) for name, own in names.items()}


def _has_values(column: np.ndarray) -> bool:
    return any(clean_class(value) is not None for value in column.tolist())


def _check_kinds(name: str, source: str, target: str) -> None:
    if source != target:
        raise ValueError(
            f"Column {show(name)} holds {_KINDS[source]} in the source, but {_KINDS[target]} in "
            "the target. Spell it alike in both, or name it in --categorical or --ignore."
        )


def _spelled_as(model: np.ndarray, column: np.ndarray) -> np.ndarray:
    if model.dtype != object or column.dtype != object:
        return column
    known, texts = (
        [v for v in dict.fromkeys(each) if isinstance(v, str)] for each in (model, column)
    )
    if len(known) + len(texts) > 2 * FEW_VALUES:
        return column
    usual = spellings(known + texts) | {text: text for text in known}
    return np.fromiter(map(usual.get, column, column), object, len(column))


def _screen(
    old: Columns, new: Columns, label: str, trusted: list[str]
) -> tuple[Roles, list[Finding]]:
    """Check the source as `compare` would, but for its order: a study shuffles the rows."""
    feed = screen(Feed(InMemory(dict(old)), Roles(label), "shuffle"), trusted)
    sentinels, findings = dict(feed.roles.sentinels), list(feed.findings)
    for name, column in new.items():
        code = None if name in (*trusted, *sentinels) else find_sentinel(column, name == label)
        if code is not None:
            sentinels[name] = code
            findings.append(sentinel_finding(name, code).announced())
    return dataclasses.replace(feed.roles, sentinels=sentinels), findings
