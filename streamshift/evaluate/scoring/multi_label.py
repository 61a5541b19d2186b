"""Scoring sets of labels."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine import MAX_CLASSES, Calls, LabelSets, clean_label_set, factorize, pairs_of
from streamshift._parts.seeds import Draws
from streamshift.evaluate.baselines import NO_CHANGE, LastLabelSet, MajorityLabelSet
from streamshift.evaluate.curve import UNSCORED
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.evaluate.scoring.base import Scorer, Task, select
from streamshift.evaluate.scoring.ranking import OddsHistogram, f1
from streamshift.stream.chunk import Chunk

_RANKING_BITS = 6  # fewer than for two classes, since each label has its own
_TRUTH, _SHOWN = 0, 1


class MultiLabel(Task):
    """Sets may be too many to number, so they stay in the chunk. Its `y` is just 0 or NaN."""

    name, headline = "multi-label classification", "sample_f1"

    def __init__(self, single_positive: bool, seed: int) -> None:
        self.labels = LabelSets()
        self._random = Draws.SINGLE_POSITIVE.generator(seed) if single_positive else None

    def encode(self, chunk: Chunk) -> Chunk:
        sets = np.empty((len(chunk.y), 2), object)
        for row, y in enumerate(map(_clean, chunk.y)):
            if y is not None:
                self.labels.admit(self.labels.newcomers([y]))
                holding = [label for label, holds in pairs_of(y) if holds]
                sets[row, _TRUTH], sets[row, _SHOWN] = frozenset(holding), self._show(y, holding)
        marks = np.array([math.nan if each is None else 0.0 for each in sets[:, _TRUTH]])
        return chunk._replace(y=marks, label_sets=sets)

    def _show(self, y: Hashable, holding: list[Hashable]) -> Hashable:
        if self._random is None:
            return y
        return clean_label_set([holding[self._random.integers(len(holding))]] if holding else [])

    def calls(self, round: Round) -> Calls:
        labels, positions = factorize(_sets_of(round, _SHOWN), clean_label_set)
        return round.calls._replace(y=round.calls.y + positions, labels=labels)

    def baselines(self) -> dict[str, Any]:
        return {NO_CHANGE: LastLabelSet(), "majority": MajorityLabelSet()}

    def truth(self, round: Round) -> np.ndarray:
        return np.where(np.isnan(super().truth(round)), math.nan, _sets_of(round, _TRUTH))

    def decode(self, kept: np.ndarray) -> np.ndarray:
        return np.where(kept == kept, kept, np.array(None))

    def scorer(self, keeps_predictions: bool, warmup: int, is_baseline: bool) -> Scorer:
        return _SetScorer(self, keeps_predictions, warmup, is_baseline)


def _clean(y: Any) -> Hashable:
    """A file has one cell for a row's labels, with bars between them."""
    if isinstance(y, str):
        y = [label for label in map(str.strip, y.split("|")) if label]
    return clean_label_set(y)


def _sets_of(round: Round, which: int) -> np.ndarray:
    assert round.chunk.label_sets is not None
    return round.chunk.label_sets[round.calls.rows, which]


class _SetScorer(Scorer):
    task: MultiLabel

    def __init__(
        self, task: MultiLabel, keeps_predictions: bool, warmup: int, is_baseline: bool
    ) -> None:
        super().__init__(task, keeps_predictions, warmup, is_baseline)
        self._totals = np.zeros((3, MAX_CLASSES))  # by label: the arguments of `f1`
        self._rankings: list[OddsHistogram] | None = None if is_baseline else []

    def _grade(self, round: Round, parts: list[Answers], truth: np.ndarray) -> np.ndarray:
        sets, chances = select(round.calls.predicts, truth, self._chances(round, parts))
        labels, codes = self.task.labels.labels, self.task.labels.codes
        scored, held = sets == sets, np.zeros(chances.shape, bool)
        for row in np.flatnonzero(scored):
            held[row, [int(codes[label]) for label in sets[row]]] = True
        answered = chances > 0.5
        sizes = answered.sum(axis=1) + held.sum(axis=1)
        overlaps = np.where(sizes, 2 * (answered & held).sum(axis=1) / np.maximum(sizes, 1), 1.0)
        self.curve._add(overlaps, np.where(scored, 0, UNSCORED))
        self._add_to_totals(*select(scored, chances, answered, held))
        predicted = (frozenset(labels[code] for code in np.flatnonzero(row)) for row in answered)
        return np.fromiter(predicted, object)

    def _chances(self, round: Round, parts: list[Answers]) -> np.ndarray:
        known = self.task.labels
        for part in parts:  # a trained model may know labels that the stream lacks
            known.admit(known.newcomers(part.labels))
        chances = np.zeros((len(round.calls.rows), len(known.labels)))
        for part in parts:
            calls = np.arange(len(chances))[part.calls]
            for label, column in zip(part.labels, part.outputs.T, strict=False):
                chances[calls, int(known.codes[label])] = column
        return chances

    def _add_to_totals(self, chances: np.ndarray, answered: np.ndarray, held: np.ndarray) -> None:
        self._totals[:, : held.shape[1]] += np.sum([answered & held, answered, held], axis=1)
        if self._rankings is None:
            return
        while len(self._rankings) < held.shape[1]:
            self._rankings.append(OddsHistogram(_RANKING_BITS))
            self._rankings[-1].add_unanswered(self.scored)
        for ranking, p, holds in zip(self._rankings, chances.T, held.T, strict=True):
            ranking.add(p, 1 - p, holds)

    def metrics(self) -> dict[str, float]:
        metrics = {
            "sample_f1": self._mean(self.curve.sums.sum()),
            "micro_f1": f1(*self._totals.sum(axis=1)),
            "macro_f1": _mean_of_defined([f1(*each) for each in self._totals.T]),
        }
        if self._rankings is not None:
            precisions = [ranking.areas()[1] for ranking in self._rankings]
            metrics["mean_average_precision"] = _mean_of_defined(precisions)
        return metrics


def _mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan
