"""A model is safe to share."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from streamshift import active, imbalance, tracking
from tests.support import answers, messy_rows


@pytest.fixture(autouse=True)
def _switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, range(4)))


def test_threads_that_grow_one_stack_lose_no_row_and_can_save_it():
    model = imbalance.Balanced(tracking.TrackingClassifier())

    def work(thread):
        for t in range(600):
            x, y = {"id": f"{thread} {t // 2}", "a": t % 7}, f"class {t % (2 + t // 200)}"
            assert sum(model.model.predict_proba_one(x).values() or [1]) == pytest.approx(1)
            if thread == 0:
                model.learn_many(pd.DataFrame([x]), [y])
            elif thread == 1:
                model.learn_one(x, None, event_id=t)
                model.learn_one(None, y, event_id=t)
            else:
                model.learn_one(x, y)
            if thread == 3 and t % 50 == 0:
                twin = pickle.loads(pickle.dumps(model))
                assert sum(twin.seen.values()) == twin.model._state.recent.mass[0]

    in_threads(work)
    assert sum(model.seen.values()) == model.model._state.recent.mass[0] == 2400
    assert len(model._space.features.keys) == 1201


def test_threads_that_only_predict_get_the_serial_answers():
    model = tracking.TrackingRegressor()
    answers(model, messy_rows(model, 300))
    xs = [[x for x, _ in messy_rows(model, 400, seed)] for seed in range(4)]

    def work(thread):
        if thread % 2:
            return [model.predict_one(x) for x in xs[thread] * 5]
        frame = pd.DataFrame(xs[thread])
        return np.concatenate([model.predict_many(frame) for _ in range(5)]).tolist()

    assert in_threads(work) == [work(thread) for thread in range(4)]


def test_each_thread_hears_the_samplers_own_decision():
    sampler = active.BudgetSampler(tracking.LinearClassifier(), 0.3)
    answers(sampler, messy_rows(sampler, 50))
    before = sampler.asked
    asked = in_threads(lambda _: sum(sampler.predict_one({"a": t % 9})[1] for t in range(20_000)))
    assert sum(asked) == sampler.asked - before
