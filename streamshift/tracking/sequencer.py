"""Teaches a learner with one trace a log of many episodes, whose rewards may be late."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamshift._engine import PinnedState
from streamshift.tracking import td_state
from streamshift.tracking.episodes import Episode, EpisodeLengths, OpenEpisodes, Overlap, Transition

_FEWEST_ROWS = 500  # so few rows are not worth learning again
_MAX_VALUES = 1_000_000
_MAX_FEATURES = 10_000  # a wider learner is too dear to copy


class Sequencer:
    """Swaps each episode's trace in for its rows, and holds rows back until their rewards are here.

    Episodes that start together bring all their early rows before any late one, so those are learnt
    from values that are not yet known. Once all episodes that overlapped have ended, the learner
    therefore goes back to where it stood before them, and learns them one by one.

    Parameters
    ----------
    learner
        The shell of a `Values`. Its caller holds its lock, and has checked all that it gives.

    """

    def __init__(self, learner: Any) -> None:
        self.learner = learner
        self.episodes, self.lengths = OpenEpisodes(), EpisodeLengths()
        self._pinned: PinnedState | None = None

    def add(self, name: Hashable, transition: Transition) -> None:
        """Take the next row of an episode."""
        episodes = self.episodes
        episode = episodes.open(name)
        if episode.queue or transition.event_id is not None:
            episodes.enqueue(episode, transition)
            self._bound_queues()
        else:
            self._learn(episode, transition)
        while len(episodes.by_name) - (None in episodes.by_name) > self.learner.max_episodes:
            self._drop(next(each for each in episodes.by_name.values() if each.name is not None))

    def release(self, event_id: Hashable) -> None:
        """Stop waiting for a reward. If it has not come, its row cuts the episode short."""
        self.learner._space.pending.remove(event_id)
        episode = self.episodes.release(event_id)
        for transition in self.episodes.ready(episode):
            self._learn(episode, transition)

    def _bound_queues(self) -> None:
        """Give up on rewards whose events have expired, or that hold back too many rows."""
        episodes, pending = self.episodes, self.learner._space.pending
        while awaited := episodes.awaited:
            oldest, held = next(iter(awaited)), episodes.queued - len(awaited)
            is_expired = pending.expires and oldest not in pending.events
            if not is_expired and held <= max(pending.limit, len(awaited)):
                return
            pending.expired += not is_expired
            self.release(oldest)

    def _drop(self, episode: Episode) -> None:
        episodes = self.episodes
        for transition in list(episode.queue or ()):
            if transition.event_id is not None:
                self.release(transition.event_id)
        if episodes.by_name.pop(episode.name, None):
            if episodes.present == episode.name:
                td_state.suspend(self._pin())
            self.lengths.counts.pop(episode.name, None)
            episodes.dropped += 1
            episodes.forget_overlap()

    def _learn(self, episode: Episode, transition: Transition) -> None:
        episodes = self.episodes
        if episodes.present != episode.name:
            self._switch_to(episode)
        self._teach(transition)
        if overlap := episodes.overlap:
            overlap.add(episode.name, transition)
            if overlap.values > _MAX_VALUES:
                episodes.forget_overlap()
        if transition.ends_trace() and not episode.queue:
            del episodes.by_name[episode.name]
            if not episodes.by_name:
                episodes.has_overlapped = False
                self._learn_again()

    def _teach(self, transition: Transition) -> None:
        x, reward, w, done = transition.x, transition.reward, transition.w, transition.done
        if w or reward is None:
            self.learner._learn(x, reward, w or 1.0, done=done)
        else:
            td_state.skip_row(self._pin().address, reward, done)

    def _switch_to(self, episode: Episode) -> None:
        episodes, pinned, name = self.episodes, self._pin(), self.episodes.present
        if pinned.state.waits[0]:
            if not episodes.has_overlapped and not episodes.overlap:
                episodes.overlap = self._begin_overlap()
            episodes.has_overlapped = True
            # Rows of the unnamed episode may have gone straight to the learner.
            left = episodes.by_name.get(name) or episodes.open(name)
            left.trace = td_state.suspend(pinned)
        trace, episode.trace, episodes.present = episode.trace, None, episode.name
        if trace is not None:
            td_state.resume(pinned.address, trace)

    def _begin_overlap(self) -> Overlap | None:
        features = self.learner._space.features
        if len(features.keys) > _MAX_FEATURES or features.overflow:
            return None
        return Overlap(self.learner._copy_arrays(), [[]], {self.episodes.present: 0})

    def _learn_again(self) -> None:
        overlap = self.episodes.overlap
        if not overlap or overlap.rows < _FEWEST_ROWS:
            return
        self.episodes.overlap = None
        # Past `max_features`, a slot may have gone to another feature since.
        if not self.learner._space.features.overflow and self.learner._roll_back(overlap.arrays):
            for run in overlap.runs:
                for transition in run:
                    self._teach(transition)

    def _pin(self) -> PinnedState:
        state = self.learner._state
        if not self._pinned or self._pinned.state is not state:
            self._pinned = PinnedState(state)
        return self._pinned
