"""Feeds events to one layer of a stack, and keeps its state as large as the workspace needs."""

from __future__ import annotations

import array
import contextlib
import dataclasses
import math
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from streamshift._engine import dict_drivers, drivers
from streamshift._engine.cells import clean_row
from streamshift._engine.compiler import jit
from streamshift._engine.compiler.handle import Handle
from streamshift._engine.dict_drivers import ALERTED, LEARNT
from streamshift._engine.drivers import DONE
from streamshift._engine.features import Key
from streamshift._engine.layout import Layout, Sizes, copy_corner
from streamshift._engine.links import (
    DECIDE,
    LEARN,
    LEARN_UNLABELED,
    NEW_ROW,
    OBSERVE,
    PREDICT,
    CompiledStack,
    advance,
    can_compile,
)
from streamshift._engine.pending import PendingEvent
from streamshift._engine.protocol import Traits
from streamshift._engine.reader import Reader
from streamshift._engine.row import UNKNOWN, Row
from streamshift._engine.targets import Classes
from streamshift._engine.values import UNSET, clean_time, clean_weight, is_missing, show
from streamshift._engine.workspace import ALL_ROWS, Workspace

_GENERATION, _CONTEXT = 1, 2
_ARRAY_BYTES = 250
_PLAIN = frozenset([str, int, bool])
_FULL = (
    "The model holds {:,} features and categories, which is its max_features. New ones now take "
    "the places of those that were used least recently, and model.dropped counts the losses."
)


class Owner(Protocol):
    """What a session needs of its shell."""

    _traits: Traits
    _scheduler: Any
    _probability_features: Sequence[Hashable]

    @property
    def _has_fixed_steps(self) -> bool: ...

    def _room(self, sizes: Sizes) -> Sizes: ...

    def _build(self, sizes: Sizes) -> Any: ...

    def _idle_parts(self, state: Any) -> tuple[str, ...]: ...

    def _look_up(self, state: Any) -> None: ...

    def _details(self, state: Any) -> np.ndarray: ...

    def _check(self) -> None: ...

    def _check_new_classes(self, labels: Sequence[Hashable]) -> None: ...


@dataclasses.dataclass(eq=False)
class Built:
    """A state at one size. Growth makes a whole new one, and only then puts it in its place."""

    basis: tuple[Any, ...]  # all that it was built from
    state: Any
    layout: Layout
    notes: list[np.ndarray]  # of this layer, and of all below it that share its events
    row: Row
    out: np.ndarray
    freed: int  # the workspace's counts, as far as it has followed them
    numbers_lost: int
    blank: dict[str, np.ndarray] | None = None  # its scratch as it was at first
    is_prepared: bool = False
    stack: CompiledStack | None = None  # these two are None while it is interpreted
    context: Handle | None = None


class Session:
    """Runs a state. A compiled driver tries each event first; Python takes what that declines.

    Parameters
    ----------
    owner
        The shell, which builds the state.
    space
        The workspace. A base that has another is frozen, and is only followed.
    bases
        The sessions of our estimators whose states are within this one.

    """

    def __init__(self, owner: Owner, space: Workspace, bases: Sequence[Session] = ()) -> None:
        self.owner, self.space, self.bases = owner, space, bases
        sharing = [base for base in bases if base.space is space]
        self._frozen = [base.space for base in bases if base.space is not space]
        self._spaces: list[Workspace] = list(
            {space, *(each for base in bases for each in base._spaces)}
        )
        self._owners: list[Owner] = [owner, *(each for base in sharing for each in base._owners)]
        narrow = [each for each in self._owners if each._traits.width]
        self.narrowest = min(narrow, key=lambda each: each._traits.width or 0, default=None)
        self.warns_if_full = not self.narrowest
        self._replays = any(each._traits.replays for each in self._owners)
        self._reads_text = any(each._traits.reads_text for each in self._owners)
        self.probabilities = [name for each in self._owners for name in each._probability_features]
        self._probability_slots = np.full(len(self.probabilities), -1)
        self._built: Built | None = None
        self._generation = -1
        self._are_plain = np.zeros(1, np.int8)
        # What the drivers are given: the gate's address, the generation in which this layer may
        # run, and the address of its context. So they never get one that has been freed.
        self._words = array.array("q", [space.gate.word.buffer_info()[0], -1, 0])
        self.permit = self._words.buffer_info()[0]

    @property
    def _scales_weights(self) -> bool:
        return not any(each._has_fixed_steps for each in self._owners)

    def predict(self, x: Any, domain: int, time: Any, probabilities: Any = None) -> Any:
        """Give the prediction or, if there is a dict to fill, the probabilities."""
        answer = dict_drivers.predict_dict(self.permit, x, domain, time, probabilities)
        if answer is not x:
            return answer
        targets = self.space.targets
        with self.turn():
            if probabilities is not None and not isinstance(targets, Classes):
                raise AttributeError(f"{self.owner} has no classes. Use predict_one.")
            out = self.predict_row(x, domain, clean_time(time))
            if probabilities is None:
                answer = targets.decode(out)
            else:
                answer = dict(zip(targets.labels, out.tolist(), strict=False))
            return (answer, not self.space.row.is_declined()) if self.owner._traits.asks else answer

    def learn(self, x: Any, y: Any, w: Any, steps: int, line: int, domain: int, time: Any) -> None:
        """Take some steps of learning on a row whose line is settled."""
        outcome = dict_drivers.learn_dict(self.permit, x, y, w, steps, line, domain, time)
        if outcome != LEARNT:
            with self.turn():
                if outcome != ALERTED:
                    self.learn_row(x, y, w, steps, line, domain, clean_time(time))
                self.attend()

    def learn_event(
        self, x: Any, y: Any, w: Any, flags: int, event_id: Hashable, domain: int, time: Any
    ) -> None:
        """Announce a row, or add its label."""
        if type(event_id) not in _PLAIN:  # the usual cases are spared each call that they can be
            if event_id.__hash__ is None:
                raise TypeError(f"event_id must be a string or a number, not {show(event_id)}.")
            if is_missing(event_id):
                return self.learn(x, y, w, NEW_ROW | flags, 0, domain, time)
        pending = self.space.pending
        with self.space.gate.lock:
            if y is None or (type(y) not in _PLAIN and is_missing(y)):
                line, w = pending.free_line(), w if w is UNSET else clean_weight(w)
                moment = math.nan if time is None else clean_time(time)
                self.learn(x, None, w, OBSERVE, line, domain, moment)
                x = x.copy() if type(x) is dict else dict(x.items())  # now it is known to be good
                return pending.add(event_id, PendingEvent(line, x, w, domain, moment))
            if x is None or (type(x) is dict and not x):
                x = pending.recall(event_id)
            if (event := pending.events.get(event_id)) is None:
                return self.learn(x, y, w, NEW_ROW | flags, 0, domain, time)
            steps, line, w, domain = event.join(None if w is UNSET else clean_weight(w), domain)
            self.learn(x, y, w, steps | flags, line, domain, time)
            pending.remove(event_id)

    # These two do the usual work of `learn_event`, for a caller that has the stack to itself.
    def announce(self, x: dict[Any, Any], event_id: Hashable, memo: Any) -> None:
        """Announce a row that the caller will not change, with no weight, domain or time."""
        pending = self.space.pending
        self.learn(x, None, UNSET, OBSERVE, line := pending.free_line(), UNKNOWN, None)
        pending.add(event_id, PendingEvent(line, x, UNSET, UNKNOWN, math.nan, memo))

    def add_label(self, event: PendingEvent, event_id: Hashable, y: Any) -> None:
        """Learn the label of an event that was announced alone, with a weight above 0."""
        self.learn(event.x, y, event.w, LEARN, event.line, event.domain, None)
        self.space.pending.remove(event_id)

    @property
    def state(self) -> Any:
        """The state, at the present sizes."""
        built, gate = self._built, self.space.gate
        if built and gate.word[0] == self._generation:
            return built.state
        with gate.lock:
            return self._catch_up().state

    def hold(self) -> Iterator[None]:
        """Keep all other threads out while this generator is under way, and leave the gate shut."""
        with self.space.gate.lock:
            self.space.gate.close()
            self._catch_up()
            yield

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Work on the stack in Python, with no other thread in it. All methods below need that."""
        gate = self.space.gate
        with gate.lock:
            gate.close()
            self._catch_up()
            yield
            if context := self.built().context:
                self._words[_CONTEXT], self._words[_GENERATION] = context.address, gate.generation
            gate.predicted[0] = 0  # a batch may have left notes in a state that has since grown
            gate.open()

    def predict_row(self, x: Any, domain: int, time: float) -> np.ndarray:
        """Check a row, and give its outputs."""
        self.space.load(self.clean_row(x))
        self._advance(x, PREDICT | DECIDE, 0.0, 0.0, 0, drivers.settle(domain, PREDICT), time)
        return self.built().out

    def learn_row(
        self, x: Any, y: Any, w: Any, steps: int, line: int, domain: int, time: float
    ) -> None:
        """Check a row and its label, make room for them, and learn them."""
        space = self.space
        cells, w, label = self.clean_row(x), clean_weight(w), space.targets.clean(y)
        if w == 0:
            return
        if label is None and steps & LEARN:
            steps = LEARN_UNLABELED
        unknown = space.features.locate(cells)[1] if self.narrowest else []
        classes = self.check_room(unknown, [] if label is None else [label])
        self.make_room(1, line + 1)
        space.updates[0] += 1
        was_whole, is_new = not space.features.overflow, bool(steps & (OBSERVE | LEARN_UNLABELED))
        space.admit_row(cells, is_new, not self.narrowest, self._reads_text)
        if self._scales_weights and steps & (LEARN | LEARN_UNLABELED):
            w = float(space.scale.relative(w, bool(steps & LEARN)))
        event = line, drivers.settle(domain, steps), time
        if steps & OBSERVE:
            self._advance(x, OBSERVE | (PREDICT if self.built().notes else 0), 0.0, w, *event)
        # A class is admitted between the row and its label, as it is when the label is late.
        if steps & LEARN:
            self._admit(classes)
            self._advance(x, steps & (LEARN | DONE), space.targets.encode(label), w, *event)
        if steps & LEARN_UNLABELED:
            self._advance(x, LEARN_UNLABELED, 0.0, w, *event)
        if was_whole and space.features.overflow and self.warns_if_full:
            warnings.warn(_FULL.format(space.features.limit), stacklevel=4)

    def clean_row(self, x: Any) -> dict[Hashable, float | str]:
        """Check a row, and the features in it that some layer takes for probabilities."""
        cells = clean_row(x)
        for name in self.probabilities:
            value = self.space.features.read(name, cells.get(name, 0.0)).get(None, 0.0)
            if not 0 <= value <= 1:
                raise ValueError(
                    f"Feature {show(name)} is {value:g}, but it must hold a probability from 0 to "
                    "1. Convert a percentage or a score, or give None for a missing value."
                )
        return cells

    def check_room(self, keys: Iterable[Key], labels: Iterable[Any]) -> list[Hashable]:
        """Refuse keys or clean labels that some layer cannot take. List the new classes."""
        features, classes = self.space.features, self.space.targets.newcomers(labels)
        if self.narrowest and (new := sum(features.find(*key) < 0 for key in keys)):
            self.check_width(min(len(features.keys) + new, features.limit))
        self.check_classes(classes, "Label {} is refused.")
        for owner in self._owners if classes else ():
            owner._check_new_classes(classes)
        return classes

    def check_width(self, needed: int) -> None:
        if self.narrowest and needed > (width := self.narrowest._traits.width or 0):
            raise ValueError(
                f"{type(self.narrowest).__name__} takes at most {width:,} features and categories, "
                f"and these rows bring {needed:,}. Select fewer, or set max_features={width} to "
                "drop the rest."
            )

    def check_classes(
        self, labels: Iterable[Hashable], problem: str = "The model has learnt the label {}."
    ) -> None:
        traits = self.owner._traits
        for label in labels if traits.classes else ():
            if label not in traits.classes:
                raise ValueError(f"{problem.format(show(label))} {traits.class_rule}")

    def make_room(self, updates: int, lines: int = 0) -> None:
        space = self.space
        rows = ALL_ROWS if self._replays and updates else space.updates[0] + updates
        if rows > space.sizes.rows or max(lines, space.pending.lines) > space.sizes.lines:
            space.reserve(rows=rows, lines=lines)

    def attend(self) -> None:
        """Let each shell look at what has been learnt."""
        if stack := self.built().stack:
            stack.alert[0] = False
        for owner in self._owners:
            owner._check()

    def prepare(self) -> Handle | None:
        """Bring the state up to size and compile it. Give its context, or None if it cannot be."""
        built = self.built()
        if not built.is_prepared:
            self.check_classes(self.space.targets.labels)
            if can_compile(built.state):
                dict_drivers.compile_for_dicts()
                jit.compile_ahead()
                built.stack = built.stack or CompiledStack(built.state, built.row, built.out)
                built.context = Handle(self._context(built, built.stack))
            built.is_prepared = True
        return built.context

    def built(self) -> Built:
        """Bring the state up to the workspace's sizes."""
        space = self.space
        if self._built and self._generation == space.gate.generation:
            return self._built
        below = [base.built() for base in self.bases]
        if not self._built or self._built.basis != self._basis(below):
            for frozen in self._frozen:
                space.adopt(frozen)
            self._built = self._grow(below)
        self._follow_slots(self._built)
        self.owner._look_up(self._built.state)
        self._probability_slots[:] = [space.features.find(n, None) for n in self.probabilities]
        self._are_plain[0] = {*map(type, space.targets.labels)} <= {str, int, bool, float}
        self._generation = space.gate.generation
        return self._built

    def fill(self, arrays: dict[str, np.ndarray], fresh: Sequence[str], resized: bool) -> None:
        """Put saved arrays in their places. Compiled code will trust them, so check all.

        Arrays whose paths start with one of `fresh` stay as they were built. If an upgrade has
        `resized` the state, an array may have another shape, and goes into the first corner.
        """
        layout, lines = self.built().layout, slice(1, len(self.space.pending.events) + 1)
        places = layout.learnt | {path: notes[lines] for path, notes in layout.notes.items()}
        for path in places.keys() | arrays.keys():
            if path not in arrays and path.startswith(tuple(fresh)):
                continue
            place, given = places.get(path), arrays.get(path)
            if place is None or given is None or _form(place, resized) != _form(given, resized):
                raise ValueError(f"the array {show(path)} does not fit the model")
            copy_corner(given, place)
        if not layout.is_sound():
            raise ValueError("an index is out of bounds")

    def arrays(self) -> dict[str, np.ndarray]:
        """Give what this layer has learnt, and its notes on the pending events in their order."""
        layout = self.built().layout
        lines = np.array([event.line for event in self.space.pending.events.values()], np.intp)
        return layout.learnt | {path: each.take(lines, 0) for path, each in layout.notes.items()}

    def reset(self) -> None:
        """Ready the layer to be filled. A state that has the right room is spared building anew."""
        built, self._generation = self._built, -1
        below = [base.built() for base in self.bases]
        if not built or self._frozen or built.basis != self._basis(below):
            self._built = None
            return
        if built.blank is None:
            built.blank = self._fresh()[1].scratch
        built.freed = self.space.features.freed
        for path, blank in built.blank.items():
            built.layout.scratch[path][...] = blank
        for used in filter(np.any, built.layout.unsaved.values()):
            used[...] = 0

    def restart(self) -> None:
        """Put a fresh state in the place of this layer's. It keeps the features and classes."""
        self.space.gate.generation += 1
        self._built = None

    def rebuild(self, dropped: tuple[str, ...]) -> None:
        """Build the state on new arguments. It keeps its arrays, but for those within `dropped`."""
        old, stale = self.built(), (self.space.sizes, None)
        self.space.gate.generation += 1
        self._built = dataclasses.replace(old, basis=stale, layout=_without(old.layout, dropped))

    def roll_back(self, arrays: dict[str, np.ndarray]) -> bool:
        """Take on the arrays of a state that may be smaller, if they fit and are sound."""
        layout, earlier = self.built().layout, self._fresh()[1]
        if arrays.keys() != layout.learnt.keys():
            return False
        earlier.inherit(Layout(arrays, {}, {}, {}, []))
        if is_sound := earlier.is_sound():
            layout.inherit(earlier._replace(notes={}, unsaved={}))
        return is_sound

    def nbytes(self) -> int:
        layout = self.built().layout
        own = sum(each.nbytes for each in (layout.learnt | layout.notes | layout.scratch).values())
        return own + sum(base.nbytes() for base in self.bases)

    def overhead(self) -> int:
        """Estimate what `nbytes` leaves out: what predictions leave behind, and arrays' objects."""
        layout = self.built().layout
        own = sum(each.nbytes for each in layout.unsaved.values())
        own += _ARRAY_BYTES * len(layout.arrays())
        return own + sum(base.overhead() for base in self.bases)

    def _basis(self, below: list[Built]) -> tuple[Any, ...]:
        followed = [each.vocabulary() for each in self._frozen]
        return self.space.sizes, id(self.space.row), below, followed

    def _follow_slots(self, built: Built) -> None:
        """Forget what was learnt on the slots that have been freed since."""
        features, sizes = self.space.features, self.space.sizes
        if built.freed != features.freed:
            slots = np.flatnonzero(features.freed_at > built.freed) - sizes.features
            built.layout.forget(self._fresh()[1], slots)
            built.freed = features.freed
        if built.context and built.numbers_lost != features.numbers_lost:
            built.context.value.reader._drop_keys()  # type: ignore[attr-defined]
        built.numbers_lost = features.numbers_lost

    def _catch_up(self) -> Built:
        """Finish whatever growth an interrupt has left undone."""
        for space in self._spaces:
            space.reserve()
        return self.built()

    def _admit(self, classes: Sequence[Hashable]) -> None:
        if classes:
            self.space.targets.admit(self.space.targets.newcomers(classes))
            self.space.reserve()

    def _fresh(self) -> tuple[Any, Layout]:
        state = self.owner._build(self.owner._room(self.space.sizes))
        return state, Layout.of(state, [base.built().state for base in self.bases])

    def _grow(self, below: list[Built]) -> Built:
        space, old, room, basis = self.space, self._built, self.owner._room, self._basis(below)
        if old and room(old.basis[0]) == room(basis[0]) and old.basis[1:] == basis[1:]:
            if len(old.out) == space.sizes.outputs:
                return dataclasses.replace(old, basis=basis, is_prepared=False, context=None)
            state, layout = old.state, old.layout
        else:
            state, layout = self._fresh()
            if old:
                layout.inherit(_without(old.layout, self.owner._idle_parts(state)))
        notes = [*layout.notes.values(), *(n for b in below if not self._frozen for n in b.notes)]
        out = np.zeros(space.sizes.outputs)
        counts = (self._built or space.features).freed, space.features.numbers_lost
        return Built(basis, state, layout, notes, space.row, out, *counts)

    def _context(self, built: Built, stack: CompiledStack) -> drivers.Context:
        space, sizes = self.space, self.space.sizes
        notes = [(each.ctypes.data, each[:1].nbytes) for each in built.notes]
        return drivers.Context(
            link=stack.link,
            alert=stack.alert,
            asks=self.owner._traits.asks,
            is_scheduled=self.owner._scheduler is not None,
            row=built.row,
            out=built.out,
            reader=Reader.build(space.features, sizes.features),
            targets=drivers.TargetView.of(space.targets, self._are_plain),
            notes=np.array(notes, np.int64).reshape(-1, 2),
            lines=sizes.lines,
            room=0 if self._replays and sizes.rows < ALL_ROWS else sizes.rows,
            updates=space.updates,
            predicted=space.gate.predicted,
            slots=space.features.slots,
            scales_weights=self._scales_weights,
            scale=space.scale,
            details=self.owner._details(built.state),
            probabilities=self._probability_slots,
        )

    def _advance(
        self, x: Any, steps: int, y: float, w: float, line: int, domain: int, time: float
    ) -> None:
        """Take some steps on the loaded row."""
        self.prepare()
        space, built = self.space, self.built()
        space.gate.predicted[0] = 0
        space.row.stamp(line, domain, time, bool(steps & DONE))
        if built.stack:
            built.stack.advance(steps, y, w)
            return
        space.x = x
        try:
            advance(built.state, space.row, built.out, steps & PREDICT, y, w)
            if strangers := space.strangers:
                space.strangers = []
                self._admit(strangers)
                self._advance(x, steps, y, w, line, domain, time)
            else:
                advance(built.state, space.row, built.out, steps & ~PREDICT, y, w)
        finally:
            space.x = None


def _without(layout: Layout, parts: tuple[str, ...]) -> Layout:
    kept = {path: each for path, each in layout.learnt.items() if not path.startswith(parts)}
    return layout._replace(learnt=kept)


def _form(array: np.ndarray, any_size: bool) -> tuple[Any, ...]:
    return array.ndim if any_size else array.shape, array.dtype
