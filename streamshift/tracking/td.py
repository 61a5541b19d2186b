"""Temporal-difference learning of the rewards to come."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    UNSET,
    Calls,
    Features,
    Numbers,
    Regressor,
    Sizes,
    Snapshot,
    Table,
    Traits,
    check_flag,
    check_integer,
    check_number,
    clean_domain,
    clean_row,
    clean_time,
    clean_weight,
)
from streamshift._parts.episodic import clean_done, clean_name, done_column, name_column
from streamshift._parts.inputs import input_shape
from streamshift.tracking import migrations, td_state
from streamshift.tracking.episodes import EpisodeLengths, OpenEpisodes, Transition, endless
from streamshift.tracking.linear import _LinearModel
from streamshift.tracking.sequencer import Sequencer
from streamshift.tracking.steps import Constant, Decaying
from streamshift.tracking.swift import Swift
from streamshift.tracking.td_state import Values
from streamshift.tracking.traces import Traces, TraceStep, check_step

_predict_one = Regressor.predict_one  # `super()` would add a tenth to the time of an event
_REWARD_TYPES = float, int, bool
_FADED = 1e-9
_ROW_BYTES = 500
_CHANCE_RULE = (
    "With logistic=True a reward must lie between 0 and 1. "
    "Give 1 for success and 0 for all else, or leave logistic out."
)


class TD(_LinearModel, Regressor):
    """Predicts the sum of the rewards to come, and learns before they have all arrived.

    Give it an episode's rows in order, each with the reward that followed it, and mark the last
    with `done=True`. Each prediction is moved towards the reward plus the next prediction. Rows
    that name their `episode` may interleave.

    Parameters
    ----------
    step
        The default, `Swift()`, tracks with step sizes of its own. `Constant(size)` tracks by true
        online TD(λ). `Decaying(size)` converges: a weight has the step size / n ** 0.6 at its nth
        use, and predictions come from the mean of the weights so far.
    discount
        What a reward is worth for each row that it lies ahead. It must be below 1 for a stream
        whose episodes never end.
    trace_decay
        λ. At 0 an error corrects only the last row, and at 1 the whole episode so far.
    logistic
        Whether the sum lies between 0 and 1, as does the chance that an episode ends well.
    scale
        Whether to standardize the features, and the errors that step sizes are learnt from.
    intercept
        Whether to add a constant input.
    max_length
        With a discount of 1, the most rewards other than 0 in an episode. More are refused, since
        the values of an episode that never ends would grow for ever.
    max_episodes
        How many named episodes may be open. The longest silent is then counted in `dropped`.
    max_features
        How many numeric features and categories to keep. Others are counted in `dropped`.
    max_pending
        How many events may wait for their rewards. The oldest is then counted in `dropped`.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.TD()
    >>> for trip in range(1000):
    ...     for place, minutes in [("office", 5), ("highway", 20), ("home street", 3)]:
    ...         model.learn_one({"at": place}, minutes, done=place == "home street")
    >>> round(model.predict_one({"at": "highway"}))
    23

    References
    ----------
    [^1]: Sutton, 1988. Learning to predict by the methods of temporal differences.
    [^2]: van Seijen and Sutton, 2014. True online TD(λ).
    [^3]: Polyak and Juditsky, 1992. Acceleration of stochastic approximation by averaging.

    """

    step: Any
    _upgrades = migrations.TD
    _mutable = "step", "discount", "trace_decay", "max_length"

    def __init__(
        self,
        step: TraceStep | None = None,
        *,
        discount: float = 1.0,
        trace_decay: float = 0.8,
        logistic: bool = False,
        scale: bool = True,
        intercept: bool = True,
        max_length: int = 1000,
        max_episodes: int = 100_000,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        check_step(step)
        self.step = step or Swift()
        self._traits = Traits(fixed_steps=not isinstance(self.step, Swift), episodic=True)
        self.scale = check_flag("scale", scale)
        vars(self)["intercept"] = check_flag("intercept", intercept)
        self.discount = check_number("discount", discount, high=1.0, closed=True)
        self.trace_decay = check_number("trace_decay", trace_decay, high=1.0, closed=True)
        self.logistic = check_flag("logistic", logistic)
        self.max_length = check_integer("max_length", max_length, 1)
        self.max_episodes = check_integer("max_episodes", max_episodes, 1)
        Regressor.__init__(self, max_features, max_pending)
        self._log, self._lock = Sequencer(self), self._space.gate.lock

    def _numbers(self) -> Numbers:
        return Numbers((0.0, 1.0), _CHANCE_RULE) if self.logistic else Numbers()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"discount": 0.5}
        yield {"step": Constant(0.01), "scale": False, "discount": 0.9}
        yield {"step": Decaying(), "max_length": 10_000}

    def _build(self, sizes: Sizes) -> Values:
        traces = Traces.build(input_shape(sizes.features), self.step, self.logistic, True, _FADED)
        return Values.build(
            sizes.features,
            traces,
            self.discount,
            self.trace_decay,
            logistic=self.logistic,
            scale=self.scale,
            intercept=vars(self)["intercept"],
        )

    def learn_one(  # type: ignore[override]
        self,
        x: Features | None,
        y: Any = None,
        w: float = UNSET,
        *,
        done: bool = False,
        episode: Hashable = None,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
    ) -> None:
        """Learn from the next row of an episode. A row that is refused changes nothing.

        Parameters
        ----------
        x
            The situation, as numbers and categories.
        y
            The reward that followed it: 0 if there was none. None or NaN means that it is
            unknown, and cuts the episode short: this row's value stands in for the rest.
        w
            How much this row's own value matters. With 0, its reward still counts for the rows
            before it.
        done
            Whether the episode ended with this reward. It may come with the row or the reward.
        episode
            A string or number that names the row's episode, such as a customer or a game.
        event_id
            With no reward, says that one is on its way. Rewards may come in any order, and the
            episode's later rows wait for them.
        domain, time
            They make no difference here.

        """
        log = self._log
        with self._lock:
            is_plain = episode is None and event_id is None and w is UNSET and type(done) is bool
            if is_plain and type(y) in _REWARD_TYPES and y == y and log.episodes.is_direct():
                counts = log.lengths.counts
                count = 0 if done or self.discount < 1 else counts.get(None, 0) + (y != 0)
                if count > self.max_length:
                    raise endless(self.max_length)
                self._learn(x, y, w, None, domain, time, done)
                counts[None] = count
                return
            clean_domain(domain), clean_time(time)
            weight, reward = None if w is UNSET else clean_weight(w), self._space.targets.clean(y)
            names = clean_name("episode", episode), clean_name("event_id", event_id)
            self._take(x, reward, weight, clean_done(done), *names)

    def learn_many(
        self,
        X: Any,
        y: Any = None,
        w: Any = UNSET,
        *,
        done: Any = False,
        episode: Any = None,
        **keywords: Any,
    ) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would.

        The other arguments hold a value for each row; `done`, `episode` and `w` may also be one for
        all. A batch with a row that is refused changes nothing.
        """
        count = len(table := Table.of(X))
        calls = self._lessons(count, y, w, **keywords)
        self._run(
            table,
            calls._replace(done=done_column(done, count), episodes=name_column(episode, count)),
        )

    def predict_one(
        self, x: Features, *, done: bool = False, episode: Hashable = None, **keywords: Any
    ) -> float:
        """Give the discounted sum of the rewards that are expected from this row on."""
        return _predict_one(self, x, **keywords) if keywords else _predict_one(self, x)

    @property
    def weights(self) -> dict[Hashable, float]:
        """Each feature's weight in its own units, on the value or, if logistic, its log odds."""
        return self._by_name(self._line(0)[0])

    @property
    def bias(self) -> float:
        """What is added to the weighted features of a full row."""
        return float(self._line(0)[1])

    @property
    def step_sizes(self) -> dict[Hashable, float]:
        """The present step size of each weight."""
        return self._step_sizes(0)

    @property
    def dropped(self) -> dict[str, int]:
        """The features, pending events and open episodes that were lost to their limits."""
        return super().dropped | {"episodes": self._log.episodes.dropped}

    def _terms(self, x: Features) -> tuple[dict[Hashable, float], float, float]:
        return self.weights, self.bias, self._score(0)

    def _after_mutation(self, before: dict[str, Any]) -> None:
        """A step that does not average goes on from the mean, which gave the predictions."""
        self._log.episodes.forget_overlap()  # or its rows would be learnt again on the new settings
        if not isinstance(self.step, Decaying):
            self._state.linear.rule.leads[:] = 0.0

    def _take(
        self,
        x: Any,
        reward: float | None,
        w: float | None,
        done: bool,
        name: Hashable,
        event_id: Hashable,
    ) -> None:
        """Take a row, its announcement or its late reward. All but `x` has been checked."""
        log, pending = self._log, self._space.pending
        episode, transition = log.episodes.awaited.get(event_id, (None, None))
        is_announced = reward is None and event_id is not None
        if reward is not None and event_id is not None and (x is None or x == {}):
            x = transition.x if transition else pending.recall(event_id)
        if transition and episode:
            name, done, w = episode.name, done or transition.done, transition.w if w is None else w
        x, w, counts = clean_row(x), 1.0 if w is None else w, None
        if self.discount == 1 and not is_announced:
            counts = log.lengths.after(name, reward, done, self.max_length)
        if is_announced:
            self._learn(x, None, w, event_id)
        elif counts:
            log.lengths.set(name, counts)
        if not transition:
            if not is_announced:
                pending.remove(event_id)
            log.add(name, Transition(x, reward, w, done, event_id if is_announced else None))
            return
        transition.x, transition.reward, transition.w, transition.done = x, reward, w, done
        if not is_announced:
            log.release(event_id)

    def _give_up(self, event_id: Hashable) -> None:
        with self._lock:
            super()._give_up(event_id)
            if event_id in self._log.episodes.awaited:
                self._log.release(event_id)

    def _run(self, table: Table, calls: Calls, declined: np.ndarray | None = None) -> np.ndarray:
        """Use the compiled loop, unless the rows may have to be put in order."""
        if not calls.learns.any():
            return super()._run(table, calls, declined)
        if calls.done is None:
            calls = calls._replace(done=np.zeros(len(calls.rows), bool))
        with self._lock:
            is_named = calls.episodes is not None or calls.event_ids is not None
            if is_named or not calls.w.all() or not self._log.episodes.is_direct():
                return self._run_in_order(table, calls)
            count = self._length_after(calls) if self.discount == 1 else 0
            answers = super()._run(table, calls, declined)
            self._log.lengths.counts[None] = count
            return answers

    def _length_after(self, calls: Calls) -> int:
        """Count the rewards of the unnamed episode as some calls would leave it, or refuse them."""
        y = calls.y[calls.learns]
        ends = np.isnan(y) | calls.done[calls.learns]  # type: ignore[index]
        totals = self._log.lengths.counts.get(None, 0) + np.cumsum(y != 0)
        counts = totals - np.maximum.accumulate(totals * ends)
        if counts.max() > self.max_length:
            raise endless(self.max_length)
        return int(counts[-1])

    def _run_in_order(self, table: Table, calls: Calls) -> np.ndarray:
        nothing = np.full(len(calls.rows), None)
        columns = calls.y, calls.w, calls.done, calls.episodes, calls.event_ids
        y, w, done, names, ids = ((nothing if each is None else each).tolist() for each in columns)
        rewards, weights = ([None if math.isnan(n) else n for n in each] for each in (y, w))
        events = list(zip(rewards, weights, done, names, ids, strict=True))
        self._check_events(table, calls, events)
        answers = np.zeros((len(events), 1))
        steps = zip(
            calls.rows.tolist(), calls.predicts.tolist(), calls.learns.tolist(), strict=True
        )
        for call, (row, predicts, learns) in enumerate(steps):
            x = table[row]
            if predicts:
                answers[call] = self.predict_one(x)
            if learns:
                self._take(x, *events[call])
        return answers

    def _check_events(self, table: Table, calls: Calls, events: list[Any]) -> None:
        """Raise now what any call of a batch would, and declare the table's categories."""
        self._space.targets.clean_column(calls.y)
        lengths = EpisodeLengths(dict(self._log.lengths.counts), self._log.lengths.since_an_end)
        awaited = {k: (e.name, t.done) for k, (e, t) in self._log.episodes.awaited.items()}
        is_empty = table.empty_rows(calls.rows)
        for call in np.flatnonzero(calls.learns).tolist():
            reward, _, done, name, event_id = events[call]
            if reward is None and event_id is not None:
                awaited.setdefault(event_id, (name, done))
                continue
            if event_id is not None and event_id not in awaited and is_empty[call]:
                self._space.pending.recall(event_id)
            name, was_done = awaited.pop(event_id, (name, done))
            if self.discount == 1:
                lengths.set(name, lengths.after(name, reward, done or was_done, self.max_length))
        super()._run(table, Calls.learning(calls.rows[:1])._replace(w=np.zeros(1)))

    def _nbytes(self) -> int:
        episodes = self._log.episodes
        rows = (
            episodes.queued
            + len(episodes.by_name)
            + (episodes.overlap.rows if episodes.overlap else 0)
        )
        traces = (each.trace for each in episodes.by_name.values() if each.trace is not None)
        return super()._nbytes() + _ROW_BYTES * rows + sum(trace.nbytes for trace in traces)

    def _snapshot(self) -> Snapshot:
        lengths = self._log.lengths
        counts = {name: count for name, count in lengths.counts.items() if count}
        own = {"episodes": self._log.episodes.snapshot(), "lengths": [counts, lengths.since_an_end]}
        return super()._snapshot() | own

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        episodes = OpenEpisodes.restored(snapshot["episodes"])
        for episode in episodes.by_name.values():
            if episode.trace is not None and not td_state.fits(episode.trace, self._state):
                raise ValueError("an index is out of bounds")
        counts, since_an_end = snapshot["lengths"]
        self._log.episodes, self._log.lengths = episodes, EpisodeLengths(dict(counts), since_an_end)
