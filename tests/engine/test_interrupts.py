"""Ctrl-C at any line of the engine leaves a model that learns on, saves and loads."""

import contextlib
import itertools
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes, preprocessing

from streamshift import _engine, _store, adapt, imbalance, tracking
from tests.support import answers, is_all_ours, messy_rows, numbers_in

ENGINE = str(Path(_engine.__file__).parent)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def traced(work, stop_at=None):
    """Interrupt some work at the nth visit to a line of the engine. Count the visits to each."""
    visits = {}

    def trace(frame, event, _):
        if event == "line":
            line = frame.f_code.co_filename, frame.f_lineno
            visits[line] = visits.get(line, 0) + 1
            if stop_at == (line, visits[line]):
                raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(ENGINE) else None

    sys.settrace(trace)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            work()
    finally:
        sys.settrace(None)
    return visits


def stops(visits):
    """Give the first, the middle and the last visit to each line."""
    return sorted({(line, n) for line, last in visits.items() for n in (1, -(-last // 2), last)})


def grow_in_every_way(model):
    model.learn_one({"a": 1.0, "town": "new"}, "a new class")
    model.learn_one({f"wide {i}": 1.0 for i in range(12)}, None, event_id="one")
    model.predict_one({"a": np.float16(1)})
    model.learn_one(None, "yes", event_id="one")
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0], "town": ["x", "y", "z"]})
    model.learn_many(frame, [None, "another", None], event_id=[1, 1, 2])
    pickle.dumps(model)


@pytest.mark.parametrize(
    ("make", "stride"),
    [
        (lambda: imbalance.Balanced(tracking.LinearClassifier(max_pending=2)), 1),
        (lambda: tracking.TrackingClassifier(max_pending=2), 11),
        (lambda: adapt.SourceFree(tracking.LinearClassifier()), 5),
        (lambda: imbalance.Balanced(preprocessing.OneHotEncoder() | naive_bayes.BernoulliNB()), 7),
    ],
    ids=["stack", "default", "frozen", "interpreted"],
)
def test_an_interrupt_at_any_line_leaves_a_sound_model(make, stride):
    young, rows = make(), messy_rows(make(), 15)
    answers(young, rows)
    content = pickle.dumps(young)
    grow_in_every_way(young)  # so that all is compiled
    young = pickle.loads(content)
    visits = traced(lambda: grow_in_every_way(young))
    assert len(visits) > 400
    for stop in stops(visits)[::stride]:
        model = pickle.loads(content)
        traced(lambda model=model: grow_in_every_way(model), stop)
        is_file = is_all_ours(model)
        twin = (
            _store.from_bytes(_store.to_bytes(model))
            if is_file
            else pickle.loads(pickle.dumps(model))
        )
        given = answers(model, rows[-3:])
        assert given == answers(twin, rows[-3:]), stop
        assert sum(numbers_in(given[-1])) == pytest.approx(1), stop


def test_the_rows_that_an_interrupted_batch_has_not_learnt_still_wait():
    frame, ids = pd.DataFrame({"a": np.arange(8.0)}), list("abcdefgh")
    labels = ["no", "no", "yes", "no", "yes", "third", "no", "yes"]
    young = imbalance.Balanced(tracking.LinearClassifier())
    young.learn_many(frame, event_id=ids)
    content = pickle.dumps(young)
    young.learn_many(frame, labels, event_id=ids)
    model = pickle.loads(content)
    visits = traced(lambda: model.learn_many(frame, labels, event_id=ids))
    counts = set()
    for stop in stops(visits):
        model = pickle.loads(content)
        traced(lambda model=model: model.learn_many(frame, labels, event_id=ids), stop)
        learnt, waiting = sum(model.seen.values()), list(model._space.pending.events)
        # The row that was under way may have been learnt already.
        assert waiting in (ids[learnt:], ids[max(learnt - 1, 0) :]), stop
        for event_id, label in itertools.islice(zip(ids, labels, strict=True), learnt, None):
            model.learn_one(None, label, event_id=event_id)
        assert model.seen == young.seen
        counts.add(learnt)
    assert len(counts) > 3
