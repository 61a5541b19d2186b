import numpy as np
import pytest

from streamshift import tracking
from streamshift.active import FeatureBuyer
from tests.support import state_of


def patients(count, seed=0):
    """Of twelve features, a number and a category tell the class; later another number does."""
    random = np.random.default_rng(seed)
    for t in range(count):
        y = bool(random.integers(2))
        x = {f"noise {i}": random.normal(0, 10.0**i) for i in range(9)}
        x["early"], x["late"] = random.normal(size=2) + 3 * y * np.array([t < 1000, t >= 1000])
        x["rash"] = ["no", "yes"][y if random.random() < 0.85 else not y]
        yield x, y


COSTS = dict.fromkeys(next(patients(1))[0], 1)


def run(buyer, rows):
    bought = []
    for x, y in rows:
        bought.append(buyer.buy(x.get))
        buyer.learn_one(bought[-1], y)
    return bought


def share(bought, name):
    return np.mean([name in x for x in bought])


def test_it_buys_what_tells_and_follows_a_change():
    bought = run(FeatureBuyer(tracking.LinearClassifier(), COSTS, 2), patients(6000))
    assert share(bought[:100], "early") < 0.35
    assert min(share(bought[300:1000], "early"), share(bought[300:1000], "rash")) > 0.9
    assert share(bought[-500:], "late") > 0.9 > 0.3 > share(bought[-500:], "early")


def test_it_keeps_to_the_budget_and_minds_the_price():
    costs = COSTS | {"early": 30, "late": 31, "noise 0": 0.1}
    bought = run(FeatureBuyer(tracking.LinearClassifier(), costs, 30), patients(400))
    assert max(sum(map(costs.get, x)) for x in bought) <= 30
    assert share(bought[200:], "rash") > 0.95
    assert share(bought, "late") == 0


def test_known_values_are_free_and_buying_changes_nothing():
    buyer = FeatureBuyer(tracking.LinearClassifier(), COSTS, 1)
    run(buyer, patients(500))
    before, fetched = state_of(buyer), []
    row = buyer.buy(fetched.append, {"early": 1.5, "age": 40})
    (bought,) = fetched
    assert (bought != "early", row) == (True, {"early": 1.5, "age": 40, bought: None})
    assert state_of(buyer) == before


def test_the_guide_learns_class_means_and_a_pooled_variance_past_a_wild_value():
    buyer, random = FeatureBuyer(tracking.LinearClassifier(), {"a": 1}, 1), np.random.default_rng(0)
    for t in range(2000):
        buyer.learn_one(
            {"a": 1e100 if t in (1, 1500) else random.normal(50 + 5 * (t % 2), 2)}, t % 2
        )
    bayes = buyer._state.bayes
    assert bayes.means[:, 0] == pytest.approx([50, 55], abs=0.5)
    assert bayes.variances[0] == pytest.approx(4, rel=0.3)


@pytest.mark.parametrize(
    ("costs", "budget", "message"),
    [({}, 1, "dict from features"), ({"a": 0}, 1, r"costs\['a'\]"), ({"a": 2}, 1, "at least 2")],
)
def test_mistakes(costs, budget, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FeatureBuyer(tracking.LinearClassifier(), costs, budget)


def test_the_prices_cannot_be_changed_behind_its_back():
    costs = {"pulse": 1.0}
    buyer = FeatureBuyer(tracking.LinearClassifier(), costs, budget=1)
    costs["pulse"] = 5.0
    with pytest.raises(TypeError, match="cannot be changed"):
        buyer.costs["pulse"] = -1
    assert buyer.costs == buyer.clone().costs == {"pulse": 1}
