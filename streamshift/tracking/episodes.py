"""Puts the rows of a log in the order in which temporal differences need them."""

from __future__ import annotations

import dataclasses
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec
import numpy as np

from streamshift._engine import check_integer, clean_row, clean_weight, show

_VALUES_A_ROW = 4  # beside its features


class Transition(msgspec.Struct, gc=False):
    """A clean row, and what followed it."""

    x: Any
    reward: float | None  # None if it is unknown
    w: float
    done: bool
    event_id: Hashable = None  # while its reward is awaited

    def ends_trace(self) -> bool:
        return self.done or self.reward is None


@dataclasses.dataclass(eq=False, slots=True)
class Episode:
    """An episode that is open."""

    name: Hashable
    trace: np.ndarray | None = None  # while another episode is in the learner
    queue: deque[Transition] | None = None  # its rows from the first whose reward is awaited


@dataclasses.dataclass(eq=False)
class Overlap:
    """The learner as it was when two episodes first overlapped, and all that it has had since."""

    arrays: dict[str, np.ndarray]
    runs: list[list[Transition]]  # one for each episode, in the order in which they began
    open_runs: dict[Hashable, int]
    rows: int = 0
    values: int = 0  # a measure of their memory

    def add(self, name: Hashable, transition: Transition) -> None:
        if (run := self.open_runs.setdefault(name, len(self.runs))) == len(self.runs):
            self.runs.append([])
        self.runs[run].append(transition)
        self.rows += 1
        self.values += _VALUES_A_ROW + len(transition.x)
        if transition.ends_trace():
            del self.open_runs[name]


class OpenEpisodes:
    """The open episodes, from the one that was heard of longest ago, and their awaited rewards."""

    def __init__(self) -> None:
        self.by_name: OrderedDict[Hashable, Episode] = OrderedDict()
        self.awaited: OrderedDict[Hashable, tuple[Episode, Transition]] = OrderedDict()
        self.present: Hashable = None  # the one whose trace is in the learner
        self.queued = 0
        self.dropped = 0
        self.overlap: Overlap | None = None
        self.has_overlapped = False  # since the last time that no episode was open

    def is_direct(self) -> bool:
        """Tell whether a row of the unnamed episode can go straight to the learner."""
        return self.present is None and not self.queued and not self.overlap

    def forget_overlap(self) -> None:
        self.overlap, self.has_overlapped = None, bool(self.by_name)

    def open(self, name: Hashable) -> Episode:
        if (episode := self.by_name.get(name)) is None:
            episode = self.by_name[name] = Episode(name)
        self.by_name.move_to_end(name)
        return episode

    def enqueue(self, episode: Episode, transition: Transition) -> None:
        episode.queue = episode.queue or deque()
        episode.queue.append(transition)
        self.queued += 1
        if transition.event_id is not None:
            self.awaited[transition.event_id] = episode, transition

    def release(self, event_id: Hashable) -> Episode:
        """Stop waiting for a reward, whether or not it has come. Give its episode."""
        episode, transition = self.awaited.pop(event_id)
        transition.event_id = None
        return episode

    def ready(self, episode: Episode) -> Iterator[Transition]:
        """Take out the rows that no awaited reward holds back."""
        while episode.queue and episode.queue[0].event_id is None:
            self.queued -= 1
            yield episode.queue.popleft()

    def snapshot(self) -> dict[str, Any]:
        def plain(transitions: Any) -> list[list[Any]]:
            return [list(msgspec.structs.astuple(each)) for each in transitions or ()]

        overlap = self.overlap
        return {
            "open": [[each.name, each.trace, plain(each.queue)] for each in self.by_name.values()],
            "awaited": list(self.awaited),
            "present": self.present,
            "dropped": self.dropped,
            "overlap": overlap and vars(overlap) | {"runs": list(map(plain, overlap.runs))},
            "has_overlapped": self.has_overlapped,
        }

    @classmethod
    def restored(cls, snapshot: dict[str, Any]) -> OpenEpisodes:
        def checked(x: Any, reward: Any, w: Any, done: Any, event_id: Hashable) -> Transition:
            return Transition(clean_row(x), reward, clean_weight(w), bool(done), event_id)

        episodes = cls()
        for name, trace, queue in snapshot["open"]:
            episode = episodes.open(name)
            episode.trace = None if trace is None else trace.copy()
            for each in queue:
                episodes.enqueue(episode, checked(*each))
        for event_id in snapshot["awaited"]:
            episodes.awaited.move_to_end(event_id)
        if overlap := snapshot["overlap"]:
            runs = [[checked(*each) for each in run] for run in overlap["runs"]]
            episodes.overlap = Overlap(**overlap | {"runs": runs})
        episodes.present, episodes.has_overlapped = snapshot["present"], snapshot["has_overlapped"]
        episodes.dropped = check_integer("dropped", snapshot["dropped"])
        return episodes


@dataclasses.dataclass
class EpisodeLengths:
    """Counts the rewards other than 0 in each open episode, to refuse sums that have no end."""

    counts: dict[Hashable, int] = dataclasses.field(default_factory=dict)
    since_an_end: int = 0  # over all named episodes

    def after(
        self, name: Hashable, reward: float | None, done: bool, limit: int
    ) -> tuple[int, int]:
        """Give the two counts as a reward would leave them, or refuse it."""
        if done or reward is None:
            return 0, 0
        count = self.counts.get(name, 0) + (reward != 0)
        in_all = self.since_an_end + (reward != 0 and name is not None)
        if count > limit or in_all > 100 * limit:
            raise endless(limit, name) if count > limit else endless(100 * limit, subject="The log")
        return count, in_all

    def set(self, name: Hashable, counts: tuple[int, int]) -> None:
        self.counts[name], self.since_an_end = counts
        if not counts[0]:
            del self.counts[name]


def endless(rewards: int, name: Hashable = None, subject: str = "The episode") -> ValueError:
    subject += "" if name is None else f" {show(name)}"
    return ValueError(
        f"{subject} has had {rewards:,} rewards and no end, and with discount=1 the values would "
        "grow for ever. Mark each episode's last row with done=True, or give a discount below 1. "
        "If episodes really are so long, raise max_length."
    )
