"""What a layer is: a state with the methods of `Layer`, in a shell that declares its `Traits`."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Annotated, Any, Protocol

import numpy as np
from river import base

from streamshift._engine.compiler.jit import Class, state
from streamshift._engine.row import Row


class Layer(Protocol):
    """The state of an estimator. `@layer` supplies each method that a class leaves out."""

    def predict(self, row: Row, out: np.ndarray) -> None:
        """Write a probability for each class, or one number. Change only scratch and notes."""

    def observe(self, row: Row) -> None:
        """Learn from the inputs of a row whose label is here or on its way."""

    def learn(self, row: Row, y: float, w: float) -> None:
        """Learn a label: a class's number, or the target. `predict` has filled the row's notes."""

    def learn_unlabeled(self, row: Row, w: float) -> None:
        """Learn from a row whose label will not come."""

    def decide(self, row: Row, out: np.ndarray) -> bool:
        """Say whether the label of the row that was just predicted is wanted."""

    def alerts(self) -> bool:
        """Ask, after learning, for a look from Python: the shell's `_check` is then called."""


Base = Annotated[Any, "base"]
"""A field that holds another `Layer`. Compiled code calls that one's own C function."""


@dataclasses.dataclass(frozen=True)
class Traits:
    """What the engine must know of a layer. A stack has the limits of all of its layers.

    Attributes
    ----------
    tasks
        The kinds of model that it can wrap.
    asks
        Its predictions come with the answer of `decide`, so it must be the outermost layer.
    outermost
        Any other reason why it must be, as the end of a sentence that starts with its name.
    trains_base
        If not, its model keeps its features, classes and pending events to itself.
    replays
        It teaches its model more rows than it is given, so their room is made at once.
    fixed_steps
        The user has fixed its step size, so weights reach it as they were given.
    episodic
        It predicts sums of rewards, and its rows take `done` and `episode`.
    reads_text
        A feature of free text comes in the row's `texts`.
    width
        The most features and categories that it can afford. More are refused, and none gives way.
    classes, class_rule
        The only classes that it takes, and the sentence that says so.

    """

    tasks: tuple[type, ...] = (base.Classifier, base.Regressor)
    asks: bool = False
    outermost: str | None = None
    trains_base: bool = True
    replays: bool = False
    fixed_steps: bool = False
    episodic: bool = False
    reads_text: bool = False
    width: int | None = None
    classes: tuple[Hashable, ...] = ()
    class_rule: str = ""


def layer(cls: Class) -> Class:
    """Make a NamedTuple of arrays the state of an estimator, and have its methods compiled.

    A method that it leaves out is passed on to its field `base` or, without one, does nothing.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> from streamshift import custom
    >>> @custom.layer
    ... class Fare(NamedTuple):
    ...     price: float
    ...     def predict(self, row, out):
    ...         out[0] = self.price
    >>> Fare(4.0).learn(None, 5.0, 1.0)  # it has nothing to learn

    """
    defaults = _PassingOn if "base" in cls._fields else _Idle  # type: ignore[attr-defined]
    for name in "predict", "observe", "learn", "learn_unlabeled", "decide", "alerts":
        if name not in vars(cls):
            setattr(cls, name, getattr(defaults, name))
    return state(cls)


class _Idle:
    def predict(self, row: Row, out: np.ndarray) -> None:
        pass

    def observe(self, row: Row) -> None:
        pass

    def learn(self, row: Row, y: float, w: float) -> None:
        pass

    def learn_unlabeled(self, row: Row, w: float) -> None:
        pass

    def decide(self, row: Row, out: np.ndarray) -> bool:
        return True

    def alerts(self) -> bool:
        return False


class _PassingOn(_Idle):
    base: Layer

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)

    def observe(self, row: Row) -> None:
        self.base.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
