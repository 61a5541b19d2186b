"""Control: learning which action to take."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_MAGNITUDE,
    Numbers,
    PinnedState,
    Random,
    Scratch,
    Shell,
    Sizes,
    Snapshot,
    brief_kernel,
    check_integer,
    check_number,
    show,
    state,
)
from streamshift._parts.episodic import clean_done
from streamshift._parts.inputs import VALUE, input_shape
from streamshift._parts.seeds import Draws
from streamshift.tracking.swift import Swift
from streamshift.tracking.td_state import Values
from streamshift.tracking.tiles import TileCoder, Tilings
from streamshift.tracking.traces import Traces, TraceStep, check_step

MAX_WEIGHTS = 4_000_000
_FADED = 0.01
_ACT, _CUT, _LOOK = range(3)
_REFUSED = -1
_NO_REWARD = math.nan


class Sarsa(Shell):
    """An agent that learns the value of each action by true online Sarsa(λ), and takes the best.

    At each step call `act` with the observation, and then `learn` with the reward that followed.
    Without `learn` it only acts.

    Parameters
    ----------
    actions
        How many there are. They are numbered from 0.
    features
        A `TileCoder`, for observations that are some numbers. Or else how many binary features
        there are, and an observation is then the index of the active one, or the indices of all.
    step
        As for `TD`. The default tracks: the active features share a step of 0.2. With
        `Decaying(size)` it converges, and acts on its latest weights, not on their mean.
    discount
        What a reward is worth for each step that it lies ahead.
    trace_decay
        λ. A trace is dropped once it has faded to a hundredth.
    exploration
        ε, the chance of a random action.
    initial_value
        The value of an action that has not been tried. One that is too high makes the agent try
        everything, as 0 does where all rewards are negative.
    seed
        Seeds the exploration, and the choice among equal actions.

    Examples
    --------
    Each step to the right along a corridor brings the agent nearer to the exit.

    >>> from streamshift import tracking
    >>> agent = tracking.Sarsa(actions=2, features=5)
    >>> for episode in range(100):
    ...     place = 0
    ...     while place < 5:
    ...         place = place + 1 if agent.act(place) else max(place - 1, 0)
    ...         agent.learn(-1, done=place == 5)
    >>> round(agent.values(0)[1])
    -5

    References
    ----------
    [^1]: van Seijen, Mahmood, Pilarski, Machado and Sutton, 2016. True online temporal-difference
        learning.

    """

    _mutable = "step", "discount", "trace_decay", "exploration"

    def __init__(
        self,
        actions: int,
        features: TileCoder | int,
        step: TraceStep | None = None,
        *,
        discount: float = 1.0,
        trace_decay: float = 0.9,
        exploration: float = 0.01,
        initial_value: float = 0.0,
        seed: int = 0,
    ) -> None:
        check_step(step)
        self.actions = check_integer("actions", actions, 1)
        self._coder = features if isinstance(features, TileCoder) else None
        self.features = self._coder or check_integer("features", features, 1)
        self._size = self._coder.size if self._coder else int(features)  # type: ignore[arg-type]
        if self.actions * self._size > MAX_WEIGHTS:
            raise ValueError(f"Sarsa takes at most {MAX_WEIGHTS:,} actions times features.")
        self.step = step or Swift(initial=0.2, meta_step=0.0, bound=0.2, decay=1.0)
        self.discount = check_number("discount", discount, high=1.0, closed=True)
        self.trace_decay = check_number("trace_decay", trace_decay, high=1.0, closed=True)
        self.exploration = check_number("exploration", exploration, high=1.0, closed=True)
        self.initial_value = check_number("initial_value", initial_value, -MAX_MAGNITUDE)
        self.seed = check_integer("seed", seed)
        self._start(Numbers())
        self._pinned, self._turn = PinnedState(self._state), _Turn()
        self._kind: Any = np.dtype(
            np.float64 if self._coder else np.int64
        )  # which needs no reading

    def _build(self, sizes: Sizes) -> ActionValues:
        weights = self.actions * self._size
        traces = Traces.build(input_shape(weights), self.step, False, False, _FADED)
        values = Values.build(
            weights, traces, self.discount, self.trace_decay, initial=self.initial_value
        )
        values.linear.inputs.values[VALUE] = 1.0
        return ActionValues(
            self.exploration,
            values,
            Tilings.build(self._coder),
            Draws.SARSA.random(self.seed),
            active=np.zeros(self._coder.tilings if self._coder else self._size, np.int64),
            is_active=np.zeros(self._size, bool),
            worth=np.zeros(self.actions),
        )

    def act(self, observation: Any) -> int:
        """Choose an action. If `learn` gave a reward for the last one, learn from that now."""
        if (
            type(observation) is not np.ndarray
            or observation.dtype is not self._kind
            or observation.ndim != 1
        ):
            observation = self._read(observation)
        pinned, turn = self._pinned, self._turn
        action = _step(pinned.address, observation, turn.reward, _ACT)
        if action == _REFUSED:
            self._refuse(observation)
        turn.reward, turn.has_acted = _NO_REWARD, True
        return action

    def learn(self, reward: float, done: bool = False) -> None:
        """Take the reward that followed the last action, and whether it ended the episode."""
        if type(reward) is not float or not -MAX_MAGNITUDE <= reward <= MAX_MAGNITUDE:
            reward = check_number("reward", reward, -MAX_MAGNITUDE, closed=True)
        turn = self._turn
        if not turn.has_acted:
            raise ValueError("Each reward follows one action. Call act before learn.")
        if done is not False and clean_done(done):
            pinned = self._pinned
            _finish(pinned.address, reward)
            reward = _NO_REWARD
        turn.reward, turn.has_acted = reward, False

    def cut(self, observation: Any) -> None:
        """End an episode that could have gone on, as at a time limit, after its last `learn`."""
        self._call(observation, _CUT)
        self._turn = _Turn()

    def values(self, observation: Any) -> list[float]:
        """Give the value of each action. This changes nothing."""
        self._call(observation, _LOOK)
        return (self.initial_value + self._state.worth).tolist()

    def _call(self, observation: Any, mode: int) -> None:
        pinned = self._pinned
        if _step(pinned.address, self._read(observation), self._turn.reward, mode) == _REFUSED:
            self._refuse(observation)

    def _read(self, observation: Any) -> np.ndarray:
        if self._coder:
            if type(observation) is np.ndarray and observation.dtype == np.float32:
                self._kind = observation.dtype  # as Gymnasium gives them
            return self._coder._point(observation)
        indices = np.ravel(observation)
        return (
            indices.astype(np.int64)
            if indices.dtype.kind in "iu" or not indices.size
            else self._refuse(observation)
        )

    def _refuse(self, observation: Any) -> Any:
        if self._coder:
            raise ValueError(
                f"The tiles are over {len(self._coder.low)} numbers, not {show(observation)}."
            )
        raise ValueError(
            f"An observation is one or more different indices from 0 to {self._size - 1}, not "
            f"{show(observation)}. For other numbers, give a TileCoder as the features."
        )

    def _after_mutation(self, before: dict[str, Any]) -> None:
        self._pinned = PinnedState(self._state)

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {"turn": [self._turn.reward, self._turn.has_acted]}

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        reward, has_acted = snapshot["turn"]
        self._pinned, self._turn = PinnedState(self._state), _Turn(float(reward), bool(has_acted))


@dataclasses.dataclass(slots=True)
class _Turn:
    """Where the agent stands between `act` and `learn`."""

    reward: float = _NO_REWARD  # of the last action, until the next is chosen
    has_acted: bool = False


@state
class ActionValues(NamedTuple):
    """`Values` on one copy of the features for each action, and an ε-greedy choice among them."""

    exploration: float
    values: Values
    tilings: Tilings
    random: Random
    active: Scratch
    is_active: Scratch
    worth: Scratch  # of each action, less the initial value

    def read(self, observation: np.ndarray) -> int:
        """Fill `active`, and count them, or refuse an observation."""
        if len(self.tilings.lows):
            if len(observation) != len(self.tilings.lows):
                return _REFUSED
            self.tilings.find(observation, self.active)
            return len(self.active)
        count = 0
        for index in observation:
            if not 0 <= index < len(self.is_active) or self.is_active[int(index)]:
                break
            self.active[count], self.is_active[int(index)] = index, True
            count += 1
        for k in range(count):
            self.is_active[self.active[k]] = False
        return count if count == len(observation) else _REFUSED

    def weigh(self, count: int) -> None:
        weights, actions = self.values.linear.weights[0, VALUE], len(self.worth)
        for action in range(actions):
            total = 0.0
            for k in range(count):
                total += weights[np.uint64(1 + self.active[k] * actions + action)]
            self.worth[action] = total

    def choose(self) -> int:
        if self.random.uniform() < self.exploration:
            return self.random.below(len(self.worth))
        best, ties = 0, 1
        for action in range(1, len(self.worth)):
            if self.worth[action] > self.worth[best]:
                best, ties = action, 1
            elif self.worth[action] == self.worth[best]:
                ties += 1
                best = best if self.random.below(ties) else action
        return best

    def load(self, count: int, action: int) -> None:
        """Make the active features of an action the inputs."""
        inputs = self.values.linear.inputs
        inputs.begin(False)
        for k in range(count):
            slot = self.active[k] * len(self.worth) + action
            inputs.include(VALUE, range(slot, slot + 1))


def _example() -> ActionValues:
    values = Values.build(0, Traces.build((2, 1), Swift(), False, False, 0.0))
    flags, indices = np.zeros(1, bool), np.zeros(1, np.int64)
    return ActionValues(
        0.0, values, Tilings.build(None), Random.seeded(0), indices, flags, np.zeros(1)
    )


_open = PinnedState.opener(_example())


@brief_kernel
def _step(address: int, observation: np.ndarray, reward: float, mode: int) -> int:
    """Choose an action, and move the last one's value towards its reward plus this one's value."""
    agent = _open(address)
    count = agent.read(observation)
    if count == _REFUSED:
        return _REFUSED
    agent.weigh(count)
    if mode == _LOOK:
        return 0
    action = agent.choose()
    agent.load(count, action)
    if not math.isnan(reward):
        agent.values.reward[0], agent.values.waits[0] = reward, True
    value = agent.values.link(agent.worth[action])
    if mode == _ACT:
        agent.values.advance(value, 1.0)
    else:
        agent.values.settle(value, 0.0)
    return action


@brief_kernel
def _finish(address: int, reward: float) -> None:
    """Move the last action's value towards its reward alone."""
    values = _open(address).values
    values.reward[0], values.waits[0] = reward, True
    values.settle(0.0, 0.0)
