"""The names that a learner of your own needs, to run compiled, stack, save and load like ours."""

from typing import Any

from streamshift import _engine
from streamshift._engine import MAX_FEATURES, MAX_PENDING, Base, Note, Scratch, layer

__all__ = ["Base", "Classifier", "Note", "Regressor", "Scratch", "Wrapper", "layer"]


class Classifier(_engine.Classifier):
    """A classifier whose `_build(sizes)` gives a `layer` that writes each class's probability.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from streamshift import custom
    >>> @custom.layer
    ... class Latest(NamedTuple):
    ...     label: np.ndarray
    ...     def predict(self, row, out):
    ...         for k in range(len(out)):
    ...             out[k] = k == self.label[0]
    ...     def learn(self, row, y, w):
    ...         self.label[0] = y
    >>> class Repeater(custom.Classifier):
    ...     def _build(self, sizes):
    ...         return Latest(np.zeros(1))
    >>> model = Repeater()
    >>> model.learn_one({}, "rain")
    >>> model.predict_one({})
    'rain'

    """

    def __init__(self, max_features: int = MAX_FEATURES, max_pending: int = MAX_PENDING) -> None:
        super().__init__(max_features, max_pending)


class Regressor(_engine.Regressor):
    """A regressor whose `_build(sizes)` gives a `layer` that writes its answer to `out[0]`.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from streamshift import custom
    >>> @custom.layer
    ... class Greatest(NamedTuple):
    ...     label: np.ndarray
    ...     def predict(self, row, out):
    ...         out[0] = self.label[0]
    ...     def learn(self, row, y, w):
    ...         self.label[0] = max(self.label[0], y)
    >>> class Record(custom.Regressor):
    ...     def _build(self, sizes):
    ...         return Greatest(np.zeros(1))
    >>> model = Record()
    >>> for level in 3, 8, 5:
    ...     model.learn_one({}, level)
    >>> model.predict_one({})
    8.0

    """

    def __init__(self, max_features: int = MAX_FEATURES, max_pending: int = MAX_PENDING) -> None:
        super().__init__(max_features, max_pending)


class Wrapper(_engine.Wrapper):
    """A wrapper whose `_build(sizes)` gives a `layer` with `self._base()` in its field `base`.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> from streamshift import custom, tracking
    >>> @custom.layer
    ... class Floor(NamedTuple):
    ...     base: custom.Base
    ...     def predict(self, row, out):
    ...         self.base.predict(row, out)
    ...         out[0] = max(out[0], 0.0)
    >>> class NotNegative(custom.Wrapper):
    ...     def _build(self, sizes):
    ...         return Floor(self._base())
    >>> model = NotNegative(tracking.LinearRegressor())
    >>> model.learn_one({"km": 3}, -5)
    >>> model.predict_one({"km": 3})
    0.0

    """

    def __init__(self, model: Any, seed: int = 0) -> None:
        super().__init__(model, seed)
