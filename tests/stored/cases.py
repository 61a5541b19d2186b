"""What each format is tested on. It uses public names alone, so any release can write it."""

import random

from river import base, linear_model, naive_bayes, preprocessing

from streamshift import (
    active,
    adapt,
    conformal,
    delayed,
    imbalance,
    monitor,
    positive,
    semi,
    tracking,
)
from streamshift.tracking import LinearClassifier, LinearRegressor
from tests.support import answer, numbers_in

DELAY = 5
LATER = 40
"""The rows on which an opened model must answer as the one that was stored."""


def deep_stack():
    model = adapt.ImportanceWeighted(tracking.TrackingClassifier(), flattening="auto")
    return active.BudgetSampler(imbalance.Balanced(semi.SelfTraining(model)), 0.5)


def trained(model):
    play(model, 0, 100)
    return model


MODELS = {
    "tracking-classifier": tracking.TrackingClassifier,
    "tracking-regressor": tracking.TrackingRegressor,
    "converging-classifier": tracking.ConvergingClassifier,
    "converging-regressor": tracking.ConvergingRegressor,
    "linear-classifier": LinearClassifier,
    "linear-classifier-idbd": lambda: LinearClassifier(tracking.IDBD()),
    "linear-classifier-constant": lambda: LinearClassifier(tracking.Constant(), scale=False),
    "linear-regressor": LinearRegressor,
    "linear-regressor-idbd": lambda: LinearRegressor(tracking.IDBD()),
    "linear-regressor-decaying": lambda: LinearRegressor(tracking.Decaying(0.1), scale=False),
    "td": lambda: tracking.TD(discount=0.5),
    "td-constant": lambda: tracking.TD(tracking.Constant(), discount=0.5, scale=False),
    "network": lambda: adapt.AlignedNetwork(replay=2, hidden=8),
    "network-mmd": lambda: adapt.AlignedNetwork("mmd", replay=2, hidden=8, scale=False),
    "network-adda": lambda: adapt.AlignedNetwork("adda", replay=2, hidden=8),
    "coral": lambda: adapt.CORAL(LinearClassifier()),
    "subspace": lambda: adapt.SubspaceAlignment(LinearClassifier()),
    "geodesic": lambda: adapt.GeodesicFlow(LinearClassifier(), 1),
    "network-cogan": lambda: adapt.AlignedNetwork("cogan", replay=2, hidden=8),
    "transfer": lambda: adapt.Transfer(trained(LinearClassifier()), window=40),
    "domain-scaler": lambda: adapt.DomainScaler(LinearClassifier()),
    "weighted": lambda: adapt.ImportanceWeighted(LinearClassifier()),
    "weighted-auto": lambda: adapt.ImportanceWeighted(LinearRegressor(), flattening="auto"),
    "weighted-kliep": lambda: adapt.ImportanceWeighted(LinearRegressor(), adapt.KLIEP()),
    "as-target": lambda: adapt.AsTarget(trained(adapt.DomainScaler(LinearClassifier()))),
    "auto": lambda: adapt.AutoAdapt(LinearClassifier()),
    "auto-moved": lambda: adapt.AsTarget(trained(adapt.AutoAdapt(LinearRegressor()))),
    "kliep": adapt.KLIEP,
    "rulsif": adapt.RuLSIF,
    "mean-matching": adapt.KernelMeanMatching,
    "logistic-ratio": adapt.LogisticRatio,
    "label-shift": lambda: adapt.LabelShift(LinearClassifier()),
    "label-shift-bbse": lambda: adapt.LabelShift(LinearClassifier(), "bbse"),
    "self-labeling": lambda: adapt.SelfLabeling(LinearClassifier()),
    "source-free": lambda: adapt.SourceFree(trained(LinearRegressor()), window=40),
    "lda": adapt.TargetContrastiveLDA,
    "clusters": semi.ClusterThenLabel,
    "clusters-plain": lambda: semi.ClusterThenLabel(4, graph=False, scale=False),
    "low-density": lambda: semi.LowDensityClassifier(ramp=5),
    "low-density-hat": lambda: semi.LowDensityClassifier("hat", ramp=0, scale=False),
    "self-training": lambda: semi.SelfTraining(LinearClassifier()),
    "self-training-classic": lambda: semi.SelfTraining(LinearClassifier(), threshold=0.9),
    "sampler": lambda: active.BudgetSampler(LinearClassifier(), 0.3),
    "buyer": lambda: active.FeatureBuyer(LinearClassifier(), {"a": 1, 2: 2}, 2),
    "balanced": lambda: imbalance.Balanced(LinearClassifier(), costs={("yes", "no"): 3}),
    "balanced-undersample": lambda: imbalance.Balanced(LinearClassifier(), "undersample"),
    "balanced-clones": lambda: imbalance.Balanced(LinearClassifier(), "clones"),
    "balanced-smote": lambda: imbalance.Balanced(LinearClassifier(), "smote"),
    "positive": lambda: positive.PositiveUnlabeled(linear=True),
    "positive-default": positive.PositiveUnlabeled,
    "single-positive-rank": lambda: positive.SinglePositive(rank=2),
    "positive-model": lambda: positive.PositiveUnlabeled(
        LinearClassifier(), method="unbiased", prior=0.4
    ),
    "single-positive": positive.SinglePositive,
    "accuracy": lambda: monitor.AccuracyEstimator(LinearClassifier()),
    "detector": lambda: monitor.ShiftDetector(block=1),
    "deep-stack": deep_stack,
    "deadline": lambda: delayed.Deadline(LinearClassifier(), 12, "no"),
    "correction": lambda: adapt.OnlineCorrection(LinearRegressor(), "b"),
    "intervals": lambda: conformal.Intervals(LinearRegressor()),
    "label-sets": lambda: conformal.Intervals(LinearClassifier()),
    "alerts": lambda: imbalance.AlertBudget(LinearClassifier(), 0.2, positive="third"),
    "error-monitor": lambda: monitor.ErrorMonitor(LinearClassifier(), "town"),
}
PICKLES = {
    "tracking-classifier": tracking.TrackingClassifier,
    "linear-regressor-idbd": MODELS["linear-regressor-idbd"],
    "weighted-auto": MODELS["weighted-auto"],
    "source-free": MODELS["source-free"],
    "pipeline": lambda: preprocessing.OneHotEncoder() | LinearClassifier(),
    "around-river": lambda: imbalance.Balanced(
        preprocessing.OneHotEncoder() | naive_bayes.BernoulliNB()
    ),
    "auto-around-river": lambda: adapt.ImportanceWeighted(
        preprocessing.OneHotEncoder() | linear_model.LinearRegression(), flattening="auto"
    ),
}
KEYED = {
    name: MODELS[name]
    for name in ("tracking-classifier", "tracking-regressor", "source-free", "deep-stack")
}


def length(name):
    """Give the rows to learn before a model is stored: enough to fill its longest window."""
    return {"converging-classifier": 5000, "detector": 900, "deep-stack": 200}.get(name, 400)


def row(model, t):
    """Give a row and its label. Values are coarse, so that the files stay small."""
    chance = random.Random(t)
    a, b, is_labeled = chance.randrange(-4, 5) / 2, chance.randrange(4), chance.random() < 0.85
    x = {"a": a + (t > 900) + (not is_labeled) / 2, "town": f"town {chance.randrange(3)}"}
    x |= {"b": b} if t % 4 else {}
    y = 100 + 5 * a - 3 * b
    if isinstance(model, base.Classifier):
        y = ("third" if b == 3 else ["no", "yes"][a > 0]) if model._multiclass else a > 0
    if isinstance(model, base.MultiLabelClassifier):
        y = {"up" if a > 0 else "down": True, "third": b == 3}
    return x, y if is_labeled else None


def play(model, start, stop):
    """Answer and learn some rows, of which every other gets its label late. Give the answers."""
    given = []
    for t in range(start, stop):
        x, y = row(model, t)
        if isinstance(model, monitor.ShiftDetector):
            model.update({"a": 9.0} if t >= 900 else x)
            given.append([float(model.drift_detected)])
            continue
        given.append(numbers_in(answer(model, x)))
        if y is not None and t % 2:
            model.learn_one(x, None, event_id=t)
        else:
            model.learn_one(x, y)
        if t >= DELAY and (t - DELAY) % 2 and (late := row(model, t - DELAY))[1] is not None:
            model.learn_one(*late, event_id=t - DELAY)
    return given


def feed(model, start, stop):
    """Give the same rows as the events of one key."""
    events = []
    for t in range(start, stop):
        x, y = row(model, t)
        events.append({"id": t, "x": x} | ({} if y is not None and t % 2 else {"y": y}))
        if t >= DELAY and (t - DELAY) % 2 and (late := row(model, t - DELAY))[1] is not None:
            events.append({"id": t - DELAY, "y": late[1]})
    return events
