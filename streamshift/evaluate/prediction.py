"""A trained model's answers for a file, whose columns are read as the model learnt them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from streamshift._engine import Calls, Classes, Estimator, LabelSets, Table, dates, show
from streamshift._spelling import spellings
from streamshift.conformal import Intervals
from streamshift.imbalance import AlertBudget
from streamshift.stream.checks.sample import draw_sample
from streamshift.stream.checks.sentinels import without_sentinels
from streamshift.stream.datasets import File
from streamshift.stream.feeds import Feed
from streamshift.stream.formats.table import ReadOptions
from streamshift.stream.messages import fold, listing
from streamshift.stream.roles import Roles
from streamshift.stream.source import Source
from streamshift.stream.survey import FEW_VALUES, Scan

_WHOLE = re.compile(r"(-?\d+)\.0+")


class FilePrediction:
    """Reads and checks the whole file at once. `rows` then predicts it.

    Attributes
    ----------
    header
        The columns of the output: the row's number, those kept, the prediction and probabilities.
    notes
        Sentences on the features that the file lacks.

    """

    def __init__(
        self, model: Any, path: Path, options: ReadOptions, *, keep: list[str], trust: list[str]
    ) -> None:
        if not isinstance(model, Estimator):
            raise ValueError(f"The model is a {type(model).__name__}, which predicts no labels.")
        self._model, self._targets = model, model._space.targets
        if not self._targets.is_ready():
            raise ValueError("The model has learnt no label yet. Train it, and save it again.")
        self._scan = scan = Scan(path, None, options).run()
        self._kept = list(dict.fromkeys(scan.find(name, "keep") for name in keep))
        kinds = _learnt_kinds(model._space.features, scan.table.names)
        self._learnt_as = _match(kinds, scan.table.names)
        self.source = self._read(kinds)
        present = {self._learnt_as.get(name) for name in self.source.columns}
        lacking = [name for name in kinds if name not in present]
        self.notes = [
            f"The file lacks these features of the model, so they are missing: {listing(lacking)}."
        ] * bool(lacking)
        self._feed = self._without_sentinels({scan.find(name, "trust") for name in trust})
        self._labels = Classes(self._targets.labels).sorted()
        own = ["prediction", *(f"probability_{label}" for label in self._labels)]
        self._is_banded, self._flags = type(model) is Intervals, type(model) is AlertBudget
        own += (["set"] if self._labels else ["lower", "upper"]) * self._is_banded
        own = own if "row" in self._kept else ["row", *own]
        if clashes := [name for name in self._kept if name in own]:
            raise ValueError(
                f"The output has its own column {show(clashes[0])}. Rename the file's."
            )
        self._is_numbered = own[0] == "row"
        self.header = [*own[: self._is_numbered], *self._kept, *own[self._is_numbered :]]

    def _read(self, kinds: dict[Hashable, str]) -> Source:
        scan, learnt_as = self._scan, self._learnt_as
        if not learnt_as:
            raise ValueError(
                f"The file has none of the model's features, which are {listing(list(kinds))}. "
                f"Its columns are {listing(scan.table.names)}."
            )
        for name, feature in learnt_as.items():
            if kinds[feature] != "number":
                scan.declare(name, "category" if kinds[feature] == "text" else "date")
            elif scan.table.declared.get(name) != "number":
                scan.declare(name, "quantity")
        # A time of day may be part of a date that the model knows.
        has_dates = "date" in kinds.values()
        names = [
            n for n in scan.table.names if n in learnt_as or (has_dates and scan.holds_clocks(n))
        ]
        source = Source(scan, None, names)
        for name, kind in source.columns.items():
            if kind != "date" and name in learnt_as and kinds[learnt_as[name]] == "date":
                raise ValueError(
                    f"The model learnt {show(name)} as dates, but the file has something else. "
                    "Write them as 2024-01-31."
                )
        return source

    def _without_sentinels(self, trusted: set[str]) -> Feed:
        names = [name for name in self.source.columns if name in self._learnt_as]
        feed = Feed(File(self.source), Roles(ignore=tuple({*self.source.columns} - {*names})))
        return without_sentinels(feed, draw_sample(feed, feed.features()), trusted, is_new=True)

    def rows(self, progress: Callable[[int, int | None], None]) -> Iterator[tuple[Any, ...]]:
        own = [itertools.count(1)] * self._is_numbered
        kept = zip(*own, *map(self._scan.texts, self._kept), strict=False)
        done, roles = 0, self._feed.roles
        for chunk in self._feed.data.preview(
            n for n in self.source.columns if n in self._learnt_as
        ):
            columns: dict[Hashable, np.ndarray] = {}
            for name, column in chunk.items():
                columns |= self._as_features(self._learnt_as[name], roles.unmasked(name, column))
            length = len(column)
            table = Table(columns, length)
            calls = self._model._with_details(Calls.predicting(np.arange(length)))
            answers = self._answers(self._model._run(table, calls))
            for answer, details in zip(answers, np.asarray(calls.details).tolist(), strict=True):
                yield *next(kept), *self._detailed(answer, details)
            progress(done := done + length, len(self.source))

    def _as_features(self, name: Hashable, column: np.ndarray) -> dict[Hashable, np.ndarray]:
        if dates.holds_dates(column):
            return dates.calendar(name, column)
        known = self._model._space.features.categories.get(name)
        if known is None or column.dtype != object:
            return {name: column}
        new = [text for text in set(column) if text is not None and text not in known]
        usual = spellings([*known, *sorted(new)]) if new and len(known) <= FEW_VALUES else {}
        meanings = {text: usual.get(text, text) for text in new}
        # pandas writes 7.0 for 7 in a column with gaps.
        wholes = {text: match[1] for text in new if (match := _WHOLE.fullmatch(text))}
        meanings |= {text: whole for text, whole in wholes.items() if whole in known}
        return {name: np.fromiter(map(meanings.get, column, column), object, len(column))}

    def _detailed(self, answer: list[Any], details: list[float]) -> list[Any]:
        """Put in an AlertBudget's own answer, or add an interval or a set of labels."""
        if self._flags:
            return [self._targets.labels[int(details[0])], *answer[1:]]
        if self._is_banded and self._labels:
            chances = zip(self._labels, answer[1:], strict=True)
            return [*answer, "|".join(str(label) for label, p in chances if p >= details[0])]
        return answer + details[1:]

    def _answers(self, outputs: np.ndarray) -> Iterator[list[Any]]:
        targets = self._targets
        chances = outputs[:, [int(targets.codes[label]) for label in self._labels]].tolist()
        for row, probabilities in zip(outputs, chances, strict=True):
            if isinstance(targets, LabelSets):
                holding = zip(self._labels, probabilities, strict=True)
                yield ["|".join(str(label) for label, p in holding if p > 0.5), *probabilities]
            else:
                yield [targets.decode(row), *probabilities]


def _learnt_kinds(features: Any, columns: list[str]) -> dict[Hashable, str]:
    """Give the columns that a model's features came from, each as "number", "text" or "date"."""
    kinds: dict[Hashable, str] = {}
    for name in features.numbers:
        column = str(name).rpartition(".")[0]
        is_date = all(each in features.numbers for each in dates.feature_names(column))
        if is_date and dates.is_calendar(name) and name not in columns:
            kinds[column] = "date"
        else:
            kinds[name] = "number"
    return kinds | dict.fromkeys([*features.categories, *features.texts], "text")


def _match(features: dict[Hashable, str], columns: list[str]) -> dict[Any, Hashable]:
    """Give the model's name for each of the file's columns that it knows, in any letter case."""
    exact = {str(name): name for name in features}
    others = {fold(name): exact[name] for name in exact.keys() - columns}
    matches = {
        name: exact[name] if name in exact else others.pop(fold(name), None) for name in columns
    }
    return {name: feature for name, feature in matches.items() if feature is not None}
