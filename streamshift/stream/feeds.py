"""A data set as models are fed it: with each column in its role, and the rows in their order."""

from __future__ import annotations

import dataclasses
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamshift._engine import MAX_CLASSES
from streamshift._spelling import means_no_label, respell, spellings
from streamshift.stream.chunk import Chunk
from streamshift.stream.datasets import Dataset
from streamshift.stream.episodes import with_last_rows_done
from streamshift.stream.ordering import by_time, shuffled
from streamshift.stream.roles import Roles

_MOST_SPELLINGS = 5 * MAX_CLASSES


class Finding(NamedTuple):
    """A fault in a table that was put right.

    Attributes
    ----------
    kind
        "time_order", "id", "sentinel", "tiny_class", "unreported_class" or, between two files,
        "file_name".
    columns
        The columns that it is about.
    message
        What was wrong and what was done, in sentences.

    """

    kind: str
    columns: list[Hashable]
    message: str

    def announced(self) -> Finding:
        warnings.warn(self.message, stacklevel=2)
        return self


@dataclasses.dataclass(frozen=True)
class Feed:
    data: Dataset
    roles: Roles
    order: str | None = None  # "time", "file" or "shuffle"; None for the file's, by default
    seed: int = 0
    findings: tuple[Finding, ...] = ()

    @property
    def declared(self) -> list[Hashable]:
        """The features that are categories, though they may look like numbers."""
        codes = {*self.roles.categorical, *self.data.codes}
        return sorted(codes - {self.roles.target, *self.roles.not_features()}, key=str)

    def features(self) -> list[Hashable]:
        hidden = {self.roles.target, *self.roles.not_features()}
        return [name for name in self.data.names if name not in hidden]

    def repaired(self, finding: Finding, **roles: object) -> Feed:
        return dataclasses.replace(
            self,
            roles=dataclasses.replace(self.roles, **roles),  # type: ignore[arg-type]
            findings=(*self.findings, finding.announced()),
        )

    def column(self, name: Hashable) -> Iterator[np.ndarray]:
        """Look ahead at one column, in the order of the input."""
        return (self.roles.unmasked(name, each[name]) for each in self.data.preview([name]))

    def labels(self) -> Iterator[np.ndarray]:
        """Look ahead at the labels, each in its usual spelling."""
        return map(self.spelling(), map(self.roles.checked_labels, self.column(self.roles.target)))

    def spelling(self, known: Iterable[Hashable] = ()) -> LabelSpelling:
        """Give the rule for labels. A trained model's classes decide how theirs are spelled."""
        known = [label for label in known if isinstance(label, str)]
        return LabelSpelling(known, self.column(self.roles.target), self.data.is_file)

    def chunks(self) -> Iterator[Chunk]:
        chunks = self.data.chunks(self.roles)
        if self.order == "shuffle":
            return shuffled(chunks, self.seed)
        chunks = by_time(chunks) if self.order == "time" else chunks
        if self.roles.episode is not None and self.roles.done is None and self.data.is_table:
            return with_last_rows_done(chunks, self.column(self.roles.episode))
        return chunks


class LabelSpelling:
    """Gives each label that is text its class's most common spelling, or None for no label."""

    def __init__(self, known: list[str], preview: Iterable[np.ndarray], is_clean: bool) -> None:
        counts: Counter[str] = Counter()
        for y in preview if known or not is_clean else ():
            if y.dtype.kind not in "OUT" or len(counts) > _MOST_SPELLINGS:
                break
            counts.update(label for label in y.tolist() if isinstance(label, str))
        seen = [label for label, _ in counts.most_common(_MOST_SPELLINGS)]
        marks = [label for label in seen if not is_clean and means_no_label(label, known + seen)]
        usual = spellings(known + [label for label in seen if label not in marks])
        if is_clean:  # a file's reader has done the rest, as far as its format allows
            usual = {label: meant for label, meant in usual.items() if meant in known}
        self._meanings = dict.fromkeys(marks) | usual | {label: label for label in known}
        self._is_clean = is_clean

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if y.dtype.kind not in "OUT" or (self._is_clean and not self._meanings):
            return y
        labels = (self._meaning(each) if isinstance(each, str) else each for each in y.tolist())
        return np.fromiter(labels, object, len(y))

    def _meaning(self, label: str) -> str | None:
        meanings = self._meanings
        if label not in meanings and not self._is_clean and len(meanings) < _MOST_SPELLINGS:
            meanings[label] = respell(label, dict.fromkeys(meanings.values()))
        return meanings.get(label, label)
