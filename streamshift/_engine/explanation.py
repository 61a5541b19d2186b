"""Why a model answers as it does."""

from __future__ import annotations

import contextlib
import html
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamshift._engine import dates, shapley
from streamshift._engine.cells import clean_row
from streamshift._engine.estimator import Estimator, Features
from streamshift._engine.features import Cells
from streamshift._engine.targets import Classes
from streamshift._engine.values import clean_class, show

# About how many predictions each may cost.
_EXPLANATION, _IMPORTANCES = 380, 4000
_FEWEST_ROWS, _MOST_PARTNERS = 8, 8
_SHOWN = 5


class Explainable(Estimator):
    """An estimator that knows what its rows have been like."""

    def _typical_rows(self) -> Iterator[Cells]:
        """Give some dozens of rows like the recent ones. Any first few must be a fair sample."""
        raise AttributeError(
            f"{self} cannot explain its answers. The default, converging and linear learners can, "
            "and so can wrappers around them."
        )

    def _rows_seen(self) -> int:
        return int(self._space.updates[0])

    def explain_one(self, x: Features, *, label: Hashable = None) -> dict[Hashable, float]:
        """Give each feature's contribution to the answer, largest first. It changes nothing.

        The contributions add up to the answer less the mean answer for typical recent rows. They
        are in the target's units or, for a classifier, in log odds. A feature that x lacks has one
        too if typical rows have it.

        Parameters
        ----------
        x
            The row.
        label
            The class whose odds are explained. By default it is True, or 1 beside 0, or else the
            class that is predicted.

        """
        cells = clean_row(x)
        with self._session.turn():
            typical = self._sample(_EXPLANATION) or [{}]
            pairs = np.array([(i, len(typical)) for i in range(len(typical))])
            output = self._output_of(label)
            names, gains = shapley.gains(self._session, [*typical, cells], pairs, output)
        contributions = dict.fromkeys(x.keys(), 0.0)
        owners = {
            part: name
            for name, value in x.items()
            for part in (dates.calendar_of(name, value) if dates.is_date(value) else ())
            if part not in x
        }
        for name, gain in zip(names, gains.mean(axis=0).tolist(), strict=True):
            owner = owners.get(name, name)
            contributions[owner] = contributions.get(owner, 0.0) + gain
        return _largest_first(contributions)

    @property
    def feature_importances(self) -> dict[Hashable, float]:
        """Each feature's share of the contributions to recent answers, largest first."""
        return self._importances(_IMPORTANCES)

    def _importances(self, predictions: int) -> dict[Hashable, float]:
        with self._session.turn():
            rows = self._sample(predictions)
            if (count := len(rows)) < 2:
                return {}
            partners = int(np.clip(predictions // (count * _cost(rows[0])), 1, _MOST_PARTNERS))
            offsets = np.linspace(0, count, partners + 2)[1:-1].astype(int)
            pairs = np.array([((i + k) % count, i) for i in range(count) for k in offsets])
            names, gains = shapley.gains(self._session, rows, pairs, self._output_of(None))
        sizes = abs(gains.reshape(count, partners, len(names)).mean(axis=1)).sum(axis=0)
        return _largest_first(dict(zip(names, (sizes / (sizes.sum() or 1)).tolist(), strict=True)))

    def _sample(self, predictions: int) -> list[Cells]:
        rows = self._typical_rows()
        first = list(itertools.islice(rows, _FEWEST_ROWS))
        count = predictions // max(map(_cost, first), default=1) // 2 * 2
        return [*first, *itertools.islice(rows, max(count - _FEWEST_ROWS, 0))]

    def _output_of(self, label: Any) -> int:
        targets, label = self._space.targets, clean_class(label)
        if not isinstance(targets, Classes):
            if label is not None:
                raise ValueError(f"{self} is a regressor, so it has no classes. Leave label out.")
            return 0
        if label is None and targets.codes.keys() != {False, True}:
            return shapley.PREDICTED
        if (label := True if label is None else label) not in targets.codes:
            raise ValueError(
                f"The model has not learnt the label {show(label)}. "
                f"Its classes are {show(targets.sorted())}."
            )
        return int(targets.codes[label])

    def _repr_html_(self) -> str:
        """Give a notebook the arguments, and what has been learnt."""
        facts = {"Rows": f"{self._rows_seen():,}"}
        if isinstance(targets := self._space.targets, Classes):
            facts["Classes"] = _listed([str(label) for label in targets.sorted()])
        with contextlib.suppress(AttributeError):
            shares = self.feature_importances.items()
            facts["Leading features"] = _listed([f"{n} ({s:.0%})" for n, s in shares if s >= 0.005])
        lines = (f"<tr><th>{k}</th><td>{html.escape(v)}</td></tr>" for k, v in facts.items() if v)
        learnt = f"<table>{''.join(lines)}</table>" if self._rows_seen() else ""
        return f"<pre>{html.escape(repr(self))}</pre>{learnt}"


def _cost(row: Cells) -> int:
    return len(row) + 1


def _largest_first(values: dict[Hashable, float]) -> dict[Hashable, float]:
    return dict(sorted(values.items(), key=lambda item: -abs(item[1])))


def _listed(words: list[str]) -> str:
    more = [f"and {len(words) - _SHOWN:,} more"] * (len(words) > _SHOWN)
    return ", ".join(words[:_SHOWN] + more)
