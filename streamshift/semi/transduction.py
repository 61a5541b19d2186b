"""Labels for the unlabeled rows of one table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Calls,
    Table,
    as_column,
    as_columns,
    check_integer,
    clean_class,
    factorize,
    is_ours,
    label_array,
    series_like,
    show,
)
from streamshift._spelling import means_no_label
from streamshift.semi.clusters import ClusterThenLabel
from streamshift.semi.low_density import LowDensityClassifier
from streamshift.semi.self_training import SelfTraining
from streamshift.tracking import ConvergingClassifier

_FOLDS, _VALIDATION_ROWS = 5, 5000
_LEAST_ROWS = 2000  # a shorter table is passed over again, so that ramps end and centers settle


def transduce(X: Any, y: Any, model: Any = None, *, unlabeled: Any = None, seed: int = 0) -> Any:
    """Fill in the missing labels of a table. The order of its rows is taken to mean nothing.

    Parameters
    ----------
    X
        A pandas, polars or pyarrow frame, or a NumPy matrix.
    y
        The name of a column of X, or a label for each row. None, NaN, empty text and marks such as
        "?" are missing, and a table with no missing label is refused.
    model
        A classifier, of which a clone learns the labeled rows and then the others. By default,
        five-fold cross-validation on the labels picks `LowDensityClassifier`, `ClusterThenLabel`
        or, where unlabeled rows do not help, `ConvergingClassifier`.
    unlabeled
        Another value that means "no label", such as scikit-learn's -1.
    seed
        Seeds the order of the rows, and the folds.

    Returns
    -------
    A label for each row, in a series or array like X. Those that were given are unchanged.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import semi
    >>> X = np.array([[1.0], [1.2], [0.9], [5.0], [5.3], [4.8]])
    >>> semi.transduce(X, ["small", None, None, None, None, "large"]).tolist()
    ['small', 'small', 'small', 'large', 'large', 'large']

    """
    if not (model is None or isinstance(model, base.Classifier)):
        raise TypeError(f"model must be a River classifier or None, not {show(model)}.")
    problem = _Problem.of(X, y, unlabeled, check_integer("seed", seed))
    codes = problem.codes.copy()
    if model is None:
        model = max(_candidates(seed), key=problem.sample().validate)
    codes[codes < 0] = problem.guess(model, np.flatnonzero(codes < 0))
    return series_like(X, label_array(problem.labels)[codes])


def _candidates(seed: int) -> Iterator[Any]:
    """The first wins a tie."""
    yield ClusterThenLabel()
    yield LowDensityClassifier(seed=seed)
    yield ConvergingClassifier(seed=seed)


class _Problem(NamedTuple):
    table: Table
    labels: list[Any]
    codes: np.ndarray  # each row's position in `labels`, or -1
    order: np.ndarray

    @classmethod
    def of(cls, X: Any, y: Any, unlabeled: Any, seed: int) -> _Problem:
        columns = as_columns(X, plain=[y] if isinstance(y, str | int) else [])
        if isinstance(y, str | int):
            if y not in columns:
                raise ValueError(f"X has no column {show(y)}. It has {show(list(columns))}.")
            y = columns.pop(y)
        labels, codes = factorize(as_column("y", y, len(X)))
        if (named := clean_class(unlabeled)) is not None and named not in labels:
            raise ValueError(
                f"No row has the label unlabeled={show(named)}. The labels are {show(labels)}."
            )
        texts = [label for label in labels if isinstance(label, str)]
        for mark in {named, *(text for text in texts if means_no_label(text, texts))} - {None}:
            labels.pop(code := labels.index(mark))
            codes = np.where(codes == code, -1, codes - (codes > code))
        if not labels:
            raise ValueError("No row has a label. Give at least one for each class.")
        if (codes >= 0).all():
            raise ValueError(
                f"Every row has one of the labels {show(labels)}, so there is nothing to fill in. "
                'If one of them means "no label", name it, as in unlabeled=-1.'
            )
        order = np.random.default_rng(seed).permutation(len(X))
        return cls(Table(columns, len(X)), labels, codes, order)

    def sample(self) -> _Problem:
        """Keep a bounded number of labeled rows, and of the others."""
        is_labeled = self.codes[self.order] >= 0
        kept = [self.order[part][:_VALIDATION_ROWS] for part in (is_labeled, ~is_labeled)]
        return self._replace(order=np.concatenate(kept))

    def validate(self, model: Any) -> int:
        """Count the labels that a model finds again when they are hidden."""
        labeled = self.order[self.codes[self.order] >= 0]
        labeled = labeled[np.bincount(self.codes[labeled])[self.codes[labeled]] > 1]
        by_class = labeled[np.argsort(self.codes[labeled], kind="stable")]
        folds = [by_class[start::_FOLDS] for start in range(min(_FOLDS, len(labeled)))]
        return sum(np.sum(self.guess(model, rows) == self.codes[rows]) for rows in folds)

    def guess(self, model: Any, asked: np.ndarray) -> np.ndarray:
        """Train a clone without the labels of some rows, and give its codes for them."""
        y = np.where(self.codes < 0, np.nan, self.codes)
        y[asked] = np.nan
        labeled = self.order[~np.isnan(y[self.order])]
        unlabeled = self.order[np.isnan(y[self.order])]
        rows = np.r_[labeled, np.resize(unlabeled, max(len(unlabeled), _LEAST_ROWS))]
        clone = model.clone()
        if not is_ours(clone):  # a wrapper that does nothing lets a River model learn a table
            clone = SelfTraining(clone, threshold=1, strength=0)
        clone._run(self.table, Calls.learning(rows)._replace(y=y[rows], labels=self.labels))
        outputs = clone._run(self.table, Calls.predicting(asked))
        known = clone._space.targets.labels
        columns = [known.index(label) if label in known else -1 for label in self.labels]
        return np.pad(outputs, [(0, 0), (0, 1)])[:, columns].argmax(axis=1)
