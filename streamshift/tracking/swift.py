"""SwiftTD: true online TD(λ) with a step size for each weight, and a bound on their sum."""

from __future__ import annotations

from river import base

from streamshift._engine import Saved, check_number


class Swift(Saved, base.Base):
    """The step-size rule that makes `TD` SwiftTD. It learns a step size for each weight.

    Parameters
    ----------
    initial
        The first step size.
    meta_step
        How fast the step sizes move.
    bound
        The greatest share of an error that one update may correct.
    decay
        What step sizes are multiplied by when together they pass the bound.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.TD(tracking.Swift(bound=0.5), discount=0.5)
    >>> for _ in range(500):
    ...     model.learn_one({"at": "home"}, 1)
    >>> round(model.predict_one({"at": "home"}))  # 1 + 1/2 + 1/4 + ...
    2

    References
    ----------
    [^1]: Javed, Sharifnassab and Sutton, 2024. SwiftTD: a fast and robust algorithm for temporal
        difference learning.

    """

    _mutable = ("meta_step", "bound", "decay")

    def __init__(
        self,
        initial: float = 0.01,
        meta_step: float = 0.0001,
        bound: float = 0.1,
        decay: float = 0.99,
    ) -> None:
        self.initial = check_number("initial", initial, high=1.0)
        self.meta_step = check_number("meta_step", meta_step, high=1.0, closed=True)
        self.bound = check_number("bound", bound, high=1.0)
        self.decay = check_number("decay", decay, high=1.0)
