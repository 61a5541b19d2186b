"""The arrays of a state: how large they are, what they are for, and how they grow."""

from __future__ import annotations

import functools
import typing
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from streamshift._engine.compiler.handle import STATES

# A field that is annotated as a plain array is learnt: it survives growth, and is saved.
Scratch = Annotated[np.ndarray, "scratch"]
"""Working memory. It neither survives growth nor is saved."""
Fixed = Annotated[np.ndarray, "scratch"]
"""Settings, which the estimator's arguments give anew."""
Unsaved = Annotated[np.ndarray, "unsaved"]
"""What predictions leave behind. It starts at zero and survives growth, but is not saved."""
Note = Annotated[np.ndarray, "notes"]
"""What `predict` leaves for `learn`, in the line `row.line()` of its first axis."""


class Sizes(NamedTuple):
    """The room that a state must have. It only ever grows, and must not sway any answer."""

    features: int = 0
    outputs: int = 1  # the classes seen so far, or 1
    rows: int = 16  # at least the rows learnt so far; a buffer caps this at its own limit
    lines: int = 1  # of notes: one for the present row, and one for each pending event
    names: int = 0  # at least the numeric features, and the categorical ones
    columns: int = 0  # at least the categorical ones
    texts: int = 0  # the features of free text


class Layout(NamedTuple):
    """The parts of a state by dotted path."""

    learnt: dict[str, np.ndarray]
    notes: dict[str, np.ndarray]
    unsaved: dict[str, np.ndarray]
    scratch: dict[str, np.ndarray]
    parts: list[Any]

    @classmethod
    def of(cls, state: Any, without: Sequence[Any] = ()) -> Layout:
        """Lay out a state, less the bases that have other owners."""
        layout = cls({}, {}, {}, {}, [])
        layout._add(state, without, "")
        return layout

    def _add(self, part: Any, without: Sequence[Any], prefix: str) -> None:
        self.parts.append(part)
        roles = roles_of(part.__class__)
        for name, value in zip(part._fields, part, strict=True):
            if isinstance(value, np.ndarray):
                getattr(self, roles.get(name, "learnt"))[prefix + name] = value
            elif isinstance(value, tuple) and not any(value is each for each in without):
                self._add(value, without, f"{prefix}{name}.")

    def arrays(self) -> dict[str, np.ndarray]:
        return self.learnt | self.notes | self.unsaved | self.scratch

    def inherit(self, smaller: Layout) -> None:
        """Copy each array of a smaller state into the first corner of its fresh successor."""
        arrays = self.arrays()
        for path, old in (smaller.learnt | smaller.notes | smaller.unsaved).items():
            if path not in self.unsaved or old.any():  # pages of zeros take no memory
                copy_corner(old, arrays[path])

    def forget(self, fresh: Layout, slots: np.ndarray) -> None:
        """Have the parts put what they hold on some slots back as it is in a fresh state."""
        for part, blank in zip(self.parts, fresh.parts, strict=True):
            if type(part) in STATES:
                part._forget(blank, slots)

    def is_sound(self) -> bool:
        """Ask the parts that hold indices whether these are in bounds."""
        return all(part._is_sound() for part in self.parts if type(part) in STATES)


def copy_corner(source: np.ndarray, destination: np.ndarray) -> None:
    corner = tuple(map(slice, map(min, source.shape, destination.shape)))
    destination[corner] = source[corner]


def renew(part: Any, fresh: Any, slots: np.ndarray, *fields: str) -> None:
    """Reset some slots along the last axis of some fields, for a `_forget` method.

    The slots are negative. They count from the end, so an array may have other entries in front.
    """
    for field in fields:
        getattr(part, field)[..., slots] = getattr(fresh, field)[..., slots]


def within(indices: np.ndarray, start: int, stop: int) -> bool:
    """Check some indices, for an `_is_sound` method."""
    return bool(((start <= indices) & (indices < stop)).all())


@functools.cache
def roles_of(cls: type) -> dict[str, str]:
    """Say what each annotated field of a NamedTuple is for."""
    hints = typing.get_type_hints(cls, include_extras=True)
    annotated = (name for name in hints if typing.get_origin(hints[name]) is Annotated)
    return {name: hints[name].__metadata__[0] for name in annotated}
