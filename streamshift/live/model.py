"""One key's model, and its events that wait for a label."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from streamshift._engine import EventPacker, PendingEvent, clean_row, clean_weight
from streamshift.live.answers import Answerer
from streamshift.live.events import ABSENT, Event, Id, Key, as_date, may_hold_a_date, with_dates
from streamshift.live.losses import KEY_LABELS
from streamshift.live.overflow import DiskOverflow, Overflow
from streamshift.live.summary import Summary

MAX_PENDING_BYTES = 2**26
MAX_MODEL_BYTES = 2**28
_MEASURE_EVERY = 2**24  # bytes of lines, any of which might be the text of a category
_OBJECT_BYTES = 20_000  # the Python objects of a layer
_ENTRY_BYTES = 400  # and those of a feature or a pending event
_ROW_GROWTH = 4  # from JSON to a dict
_SIGNS = "overlap", "is_acting"  # that some layers give of how they are doing


@dataclasses.dataclass(slots=True)
class KeyCounts:
    """What is saved beside a key's model."""

    is_new: bool = True
    unmeasured: int = 0  # the bytes of lines since the model was last measured
    is_full: bool = False
    overflowed: int = 0  # the events in the overflow, with those that have expired there
    highest: tuple[int, str] = 0, ""  # the rank of their ids. One above it needs no look-up
    estimate: tuple[float, ...] = 0.0, 0.0, 0.0  # its part of the summary's
    signs: tuple[float, ...] = 0.0, 0.0, 0.0, 0.0  # likewise
    labels: int = 0
    loss: float = 0.0  # over the latest of them


class KeyModel:
    """Answers and learns the events of one key. An event that is refused changes nothing.

    Events wait in the model's own table, and the oldest move on to the overflow. The memo of each
    is the prediction that it got and the bytes of its line, or None for one that was the
    template's. If a `frozen` model answers too, the memo goes on with that one's prediction and
    the chance that the label had.
    """

    def __init__(
        self,
        model: Any,
        counts: KeyCounts,
        key: Key,
        overflow: Overflow,
        summary: Summary,
        frozen: Answerer | None = None,
    ) -> None:
        self.model, self.counts, self.key = model, counts, key
        self._overflow, self._summary, self._frozen = overflow, summary, frozen
        self.space, self._session = model._space, model._session
        self.pending = self.space.pending
        self.pending.expires = False
        self._line_bytes = sum(each.memo[1] for each in self.pending.events.values() if each.memo)
        self.has_changed = False
        self._packer, self.answerer = EventPacker(model), Answerer(model)
        self._labels, self._asks = self.answerer.labels, self.answerer.asks
        self._signs = {
            n: each for each in model._layers() for n in _SIGNS if hasattr(type(each), n)
        }
        self._last_label: Any = None
        self._is_episodic = model._traits.episodic  # then a reward is not what it predicts
        self._sizes = self.space.sizes
        self._dropped = self.space.features.overflow

    def compile(self) -> None:
        for model in self.model, self.answerer.without_budget().model:
            model._is_compiled  # noqa: B018

    def clean(self, y: Any) -> Any:
        """Give a label as this model spells it, and refuse one that it could not learn."""
        return self._labels.clean(y, self.counts.is_full)

    def answer(self, event: Event) -> dict[str, Any] | None:
        """Answer and learn a row. One that brings the label of a waiting event has no answer."""
        model, counts, summary = self.model, self.counts, self._summary
        y, keywords = event.y, event.keywords
        if y is not ABSENT:
            y = self._labels.clean(y, counts.is_full)
        if may_hold_a_date(event.line):
            event.x = with_dates(event.x or {}, self.space.features.categories)
        is_labeled = y is not ABSENT and y is not None
        # A sampler spends as it predicts, so whatever learning might refuse is checked first.
        if keywords:
            clean_weight(keywords.get("w", 1.0))
        if self._asks:
            model._check_row(event.x)
        if event.id in self.pending.events or (
            counts.overflowed and _rank(event.id) <= counts.highest
        ):
            if is_labeled and self.join(event):
                return None
            if not is_labeled and self._is_waiting(event.id):
                return self._answer_again(event)
        answer = self.answerer.answer(event)
        memo, is_asked = [answer["prediction"], len(event.line)], not self._asks or answer["ask"]
        if self._frozen:
            chance = model.chance if self._asks and not is_labeled else 1.0
            memo += self._frozen.answer(event)["prediction"], chance
        if counts.is_full:
            event.x = self._known_part(event.x)
        is_settled = self._learn(event, y if is_asked else None, memo)
        if self._frozen:
            gap = self._labels.gap(memo[0], memo[2])
            summary._difference.add_row(gap, chance, is_asked or is_labeled)
        if self._asks:
            summary.asked += is_asked
            summary._is_sampled |= not (is_asked or is_labeled)
        if is_labeled and is_settled:
            self._score(memo, y)
        summary.answers += 1
        if counts.is_new:
            counts.is_new, summary.keys = False, summary.keys + 1
        counts.unmeasured += len(event.line)
        if self.space.sizes is not self._sizes or counts.unmeasured > _MEASURE_EVERY:
            self._check_size()
        self.has_changed = True
        return answer

    def predict(self, event: Event, explain: bool) -> dict[str, Any]:
        """Answer a row and change nothing, not even a sampler's budget."""
        if event.x is None:
            raise ValueError('A row to predict needs "x", an object of features.')
        given = event.x
        if may_hold_a_date(event.line):
            event.x = with_dates(given, self.space.features.categories)
        answerer = self.answerer.without_budget()
        answer = answerer.answer(event)
        if explain:
            dated = {name: as_date(given[name]) for name in given.keys() - event.x.keys()}
            answer["reasons"] = answerer.explain(given | dated, answer["prediction"])
        return answer

    def join(self, event: Event) -> bool:
        """Learn a late label, if its event waits here. Tell whether it did."""
        y, summary = self._labels.clean(event.y, self.counts.is_full), self._summary
        waiting = self.pending.events.get(event.id)
        if waiting and waiting.memo:
            if event.keywords or self._is_episodic or y is None or not waiting.w:
                self._learn_late(waiting.x, y, event.id, event.keywords)
            else:
                self._session.add_label(waiting, event.id, y)
            self._line_bytes -= waiting.memo[1]
        elif not (self.counts.overflowed and (waiting := self._join_overflowed(event, y))):
            return False
        if y is not None:
            self._score(waiting.memo, y)
        summary.late_labels += y is not None
        summary.pending -= 1
        if self.space.sizes is not self._sizes:
            self._check_size()
        self.has_changed = True
        return True

    def spill(self, count: int) -> None:
        """Move the oldest pending events to the overflow."""
        events: list[Any] = []
        for event_id, event, packed in self._packer.pack_oldest(count):
            if event.memo:
                self._line_bytes -= event.memo[1]
                events.append((event_id, packed))
        expired = self._overflow.add(self.key, events)
        self.pending.expired += count - len(events)
        self.counts.overflowed += len(events)
        self.counts.highest = max([self.counts.highest, *(_rank(each) for each, _ in events)])
        self._summary.expired += expired
        self._summary.pending -= expired
        self.has_changed = True

    def take_over(self, other: KeyModel) -> None:
        """Wait for the labels that the key's last model waited for, and for no others.

        Announcing their events would change the answers. So they wait on disk without notes,
        unless this model has made its own on them.
        """
        overflow = self._overflow
        assert isinstance(overflow, DiskOverflow)
        other.spill(len(other.pending.events))
        for event_id, event in list(self.pending.events.items()):
            if event.memo:
                packed = overflow.get(self.key, event_id)
                if packed and is_same_event(EventPacker.peek(packed), event):
                    overflow.remove_last()
                else:
                    self.pending.remove(event_id)
        ids = overflow.rewrite(self.key, EventPacker.without_notes)
        self.counts.overflowed, self.counts.highest = (
            len(ids),
            max(map(_rank, ids), default=(0, "")),
        )

    def report(self) -> None:
        """Bring the summary up to date with what only the model counts."""
        summary, dropped = self._summary, self.space.features.overflow
        summary.dropped_features += dropped - self._dropped
        self._dropped = dropped
        if self._last_label is not None:
            counts, label, self._last_label = self.counts, self._last_label, None
            summary._losses.note_key(self.key, counts.loss, counts.labels, label)
        if self._asks and self.has_changed and (estimate := self.model.estimate):
            rows = self.model.rows
            part = rows, rows * estimate.error, (rows * estimate.standard_error) ** 2
            summary._estimate = _exchanged(summary._estimate, self.counts.estimate, part)
            self.counts.estimate = part
        if self._signs and self.has_changed:
            overlap, is_acting = (getattr(self._signs.get(name), name, None) for name in _SIGNS)
            signs = overlap is not None, overlap or 0.0, is_acting is not None, bool(is_acting)
            summary._signs = _exchanged(summary._signs, self.counts.signs, signs)
            self.counts.signs = signs

    def pending_bytes(self) -> int:
        """Estimate the memory of the rows in the table."""
        return _ENTRY_BYTES * len(self.pending.events) + _ROW_GROWTH * self._line_bytes

    def note_bytes(self) -> int:
        return self._packer.note_bytes()

    def model_bytes(self) -> int:
        """Estimate the memory of all else."""
        return self._limited_bytes() + self._session.overhead()

    def _limited_bytes(self) -> int:
        features = self.space.features.keys
        return (
            self.model._nbytes()
            + _OBJECT_BYTES * len(self.model._layers())
            + _ENTRY_BYTES * len(features)
            + sum(len(str(name if category is None else category)) for name, category in features)
        )

    def _learn(self, event: Event, y: Any, memo: list[Any]) -> bool:
        """Learn or announce a row. Tell whether its label, if it has one, is to be scored now."""
        if y is ABSENT:
            self._announce(event, memo)
        elif event.keywords:
            self.model.learn_one(event.x, y, **event.keywords)
        else:
            self.model.learn_one(event.x, y)
        return True

    def _score(self, memo: list[Any], y: Any) -> None:
        if self._is_episodic:
            return
        counts, loss = self.counts, self._summary._add(self._labels.score(memo[0], y))
        self._last_label = y
        counts.labels = labels = counts.labels + 1
        counts.loss += (loss - counts.loss) / (labels if labels < KEY_LABELS else KEY_LABELS)
        if len(memo) > 2:
            prediction, _, frozen, chance = memo
            gap, gain = (
                self._labels.gap(prediction, frozen),
                self._labels.gain(prediction, frozen, y),
            )
            self._summary._difference.add_label(gap, chance, gain)

    def _is_waiting(self, event_id: Id) -> bool:
        if waiting := self.pending.events.get(event_id):
            return bool(waiting.memo)
        return self._overflow.get(self.key, event_id) is not None

    def _answer_again(self, event: Event) -> dict[str, Any]:
        """A sampler has asked for this event already, and must not spend on it twice."""
        answer = self.answerer.without_budget().answer(event)
        if self._asks:
            answer["ask"] = True
        self._summary.answers += 1
        self._summary.duplicates += 1
        return answer

    def _announce(self, event: Event, memo: list[Any]) -> None:
        events = self.pending.events
        if event.keywords or self._is_episodic:
            self.model.learn_one(event.x, None, event_id=event.id, **event.keywords)
            events[event.id].memo = memo
        else:
            self._session.announce(event.x, event.id, memo)
        self._line_bytes += memo[1]
        self._summary.pending += 1
        while len(events) > self.pending.limit or self._line_bytes > MAX_PENDING_BYTES:
            self.spill(len(events) // 32 + 1)

    def _learn_late(self, x: Any, y: Any, event_id: Id, keywords: dict[str, Any]) -> None:
        if y is None:  # its inputs were learnt when it came, and nothing is left to learn
            self.model._give_up(event_id)
        else:
            self.model.learn_one(x, y, event_id=event_id, **keywords)

    def _join_overflowed(self, event: Event, y: Any) -> PendingEvent | None:
        if not (packed := self._overflow.get(self.key, event.id)):
            return None
        waiting, keywords = self._packer.unpack(event.id, packed), event.keywords
        if event.id not in self.pending.events:  # an upgrade or a rollback has outdated its notes
            keywords = {"w": waiting.w, "domain": waiting.domain_name()} | keywords
        try:
            self._learn_late(waiting.x, y, event.id, keywords)
        except (TypeError, ValueError):
            self.pending.remove(event.id)  # it goes on waiting where it was
            raise
        self._overflow.remove_last()
        self.counts.overflowed -= 1
        return waiting

    def _check_size(self) -> None:
        """The room for notes depends on the cache, so it must sway no answer."""
        old, new = self._sizes, self.space.sizes
        self._sizes = new
        if new._replace(lines=old.lines) != old or self.counts.unmeasured > _MEASURE_EVERY:
            size = self._limited_bytes() - new.lines * self.note_bytes()
            self.counts.is_full, self.counts.unmeasured = size > MAX_MODEL_BYTES, 0

    def _known_part(self, x: Any) -> dict[Any, Any]:
        cells, locate = clean_row(x), self.space.features.locate
        known = {name: cell for name, cell in cells.items() if not locate({name: cell})[1]}
        self._summary.dropped_features += len(cells) - len(known)
        return known


def _exchanged(totals: list[float], old: Sequence[float], new: Sequence[float]) -> list[float]:
    return [total + now - then for total, then, now in zip(totals, old, new, strict=True)]


def is_same_event(one: PendingEvent, other: PendingEvent) -> bool:
    """An id may have come again, with another row."""
    return one.memo == other.memo and clean_row(one.x) == clean_row(other.x)


def _rank(event_id: Id) -> tuple[int, str]:
    """Order ids so that counters ascend, with or without a prefix."""
    text = str(event_id)
    return len(text), text
