"""Says what a comparison shows: whether anything beat the baselines, and whether tracking pays."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from streamshift.evaluate.curve import Difference
from streamshift.evaluate.default_models import CORRECTED, OLD
from streamshift.evaluate.metrics import BALANCED, ERRORS, METRIC_NAMES, format_difference
from streamshift.evaluate.result import Result

_TRACKING = "tracking", "converging"
_OPENINGS: dict[tuple[str, ...], str] = {
    _TRACKING: "Tracking matters: ",
    _TRACKING[::-1]: "Tracking does not pay: ",
    (CORRECTED, OLD): "Switching pays: ",
    (OLD, CORRECTED): "Switching does not pay: ",
}


class Verdict(NamedTuple):
    models: Mapping[str, Result]
    baselines: Mapping[str, Result]
    metric: str

    def __str__(self) -> str:
        duels = [tuple(self.models)[:2]] if len(self.models) > 1 else []
        if {*_TRACKING} <= self.models.keys() and {*_TRACKING} != {*duels[0]}:
            duels.append(_TRACKING)
        return " ".join([self._on_baselines(), *(self._on_duel(*names) for names in duels)])

    @property
    def beats_baselines(self) -> bool:
        best = self._best(self.models)
        return all(self._lead(best, name).low > 0 for name in self.baselines)

    def _on_baselines(self) -> str:
        best, bar = self._best(self.models), self._best(self.baselines)
        if self.beats_baselines and len(self.baselines) == 1:
            return f"{best} beats the baseline, {bar}, by {self._size(best, bar)}."
        if self.beats_baselines:
            return f"{best} beats the baselines: the better one, {bar}, by {self._size(best, bar)}."
        if self._lead(best, bar).low > 0:  # the weaker one is the less steady
            bar = next(name for name in self.baselines if name != bar)
        lead = self._lead(best, bar)
        if math.isinf(lead.high):
            return "Nothing is known to beat the baselines: there are too few labels."
        if lead.mean > 0:
            size = self._size(best, bar)
            return f"Nothing clearly beat the baseline {bar}: {best} leads it by {size}."
        if lead.mean == 0:
            return f"Nothing beat the baseline {bar}: the best model, {best}, ties with it."
        size = self._size(bar, best)
        return f"Nothing beat the baseline {bar}: the best model, {best}, trails it by {size}."

    def _on_duel(self, first: str, second: str) -> str:
        lead = self._lead(first, second)
        if math.isinf(lead.high):
            return f"There is no clear difference between {first} and {second}: too few labels."
        first, second = (second, first) if lead.mean < 0 else (first, second)
        size = self._size(first, second)
        if not lead.is_clear:
            return f"There is no clear difference between {first} and {second}: {size}."
        opening = _OPENINGS.get((first, second), "Of the first two, ")
        return f"{opening}{first} beats {second} by {size}."

    def _best(self, results: Mapping[str, Result]) -> str:
        def merit(name: str) -> float:
            score = results[name].metrics[self.metric] * (-1 if self.metric in ERRORS else 1)
            return -math.inf if math.isnan(score) else score

        return max(results, key=merit)

    def _lead(self, first: str, second: str) -> Difference:
        """Give by how much the first is better."""
        results = {**self.baselines, **self.models}
        curves = [results[name]._curve_of(self.metric) for name in (first, second)]
        curves = curves[::-1] if self.metric in ERRORS else curves
        return Difference.between(*curves, balanced=self.metric == BALANCED)

    def _size(self, first: str, second: str) -> str:
        task = "regression" if self.metric in ERRORS else "classification"
        mean, low, high = (
            format_difference(each + 0.0, task) for each in self._lead(first, second)
        )
        unit = f"{'in' if task == 'regression' else 'points of'} {METRIC_NAMES[self.metric]}"
        return f"{mean} {unit} (95% interval {low} to {high})"
