"""The textbook case in which asking beats waiting: log(1 / e) labels for error e, not 1 / e."""

from __future__ import annotations

from streamshift._engine import MAX_MAGNITUDE, check_flag, check_number


class ThresholdLearner:
    """Finds the point on a line above which the label is true.

    It keeps the interval that agrees with all labels so far. So it needs labels without noise and
    a threshold that stays put, and it refuses a label that no point of the interval agrees with.

    Parameters
    ----------
    low, high
        The interval that holds the threshold. They close in as labels come.

    Examples
    --------
    >>> from streamshift import active
    >>> learner = active.ThresholdLearner(0, 1)
    >>> while learner.precision > 0.001:
    ...     x = learner.threshold  # constructive: the best question is the present guess
    ...     learner.learn_one(x, x > 0.3)
    >>> learner.labels, round(learner.threshold, 2)
    (9, 0.3)

    """

    def __init__(self, low: float = 0.0, high: float = 1.0) -> None:
        self.low = _check_point("low", low)
        self.high = check_number("high", high, self.low)
        self.labels = 0

    @property
    def threshold(self) -> float:
        """The present guess, and the point whose label would tell most."""
        return (self.low + self.high) / 2

    @property
    def precision(self) -> float:
        """How far the guess can be from the threshold."""
        return (self.high - self.low) / 2

    def predict_one(self, x: float) -> tuple[bool, bool]:
        """Give the prediction, and whether its label is wanted: only while it is in doubt."""
        x = _check_point("x", x)
        return x > self.threshold, self.low < x < self.high

    def learn_one(self, x: float, y: bool | None) -> None:
        """Narrow the interval. A point with no label changes nothing."""
        x = _check_point("x", x)
        if y is None:
            return
        is_above = check_flag("y", y)
        if x < self.low if is_above else x > self.high:
            raise ValueError(
                f"The label {is_above} at {x:g} contradicts a threshold from {self.low:g} to "
                f"{self.high:g}. For noisy labels, use BudgetSampler(LinearClassifier())."
            )
        self.labels += 1
        if self.low < x < self.high:
            self.low, self.high = (self.low, x) if is_above else (x, self.high)


def _check_point(name: str, value: float) -> float:
    return check_number(name, value, -MAX_MAGNITUDE, closed=True)
