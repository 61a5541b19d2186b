"""A TD model on a feed: `done` and `episode` reach it, and survive a crash."""

import json

import numpy as np
import pytest

from streamshift import live, tracking
from tests.live.feeds import Crash, after, crash
from tests.tracking.test_episodes import interleaved, minutes, train, trips


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rewards_are_late", [False, True])
def test_interleaved_episodes_give_the_true_values_across_a_crash(run, letters, rewards_are_late):
    log, events = trips(1000), []
    for n, (episode, at, reward, done) in enumerate(interleaved(log, 1e6).values):
        row = {
            "id": n,
            "x": {"at": at},
            "episode": str(episode) if n % 2 else episode,
            "done": done,
        }
        delay = np.random.default_rng(n).uniform(0, 300)
        late = [(n, row), (n + delay, {"id": n, "y": reward})]
        events += late if rewards_are_late else [(n, row | {"y": reward})]
    text, template = (
        lines(event for _, event in sorted(events, key=lambda e: e[0])),
        tracking.TD(max_pending=50),
    )
    with pytest.raises(Crash):
        run(text, template, checkpoint_every=700, progress=after(1500, crash))
    assert run(template=template).score is None
    assert minutes(live.read_model("state")) == pytest.approx(
        minutes(train(tracking.TD(), log)), rel=1e-3
    )
    assert letters() == []


@pytest.mark.filterwarnings("ignore:.*dead letter")
def test_a_feed_that_never_ends_an_episode_is_refused_before_the_values_run_away(run, letters):
    run(
        lines({"id": n, "x": {"at": "road"}, "y": 1} for n in range(25)), tracking.TD(max_length=20)
    )
    assert ["no end" in letter["reason"] for letter in letters()] == [True] * 5


def test_another_model_ignores_those_fields(run, answers):
    with pytest.warns(UserWarning, match="'done' is ignored"):
        run(lines([{"id": 1, "x": {"a": 1}, "y": True, "done": True}]))
    assert len(answers()) == 1
