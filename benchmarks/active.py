"""What querying gains, spends and costs: `python benchmarks/active.py FOLDER`."""

import numpy as np
import pandas as pd
from skactiveml.classifier import SklearnClassifier
from skactiveml.stream import VariableUncertainty
from skactiveml.stream.budgetmanager import VariableUncertaintyBudgetManager
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB
from speed import as_dicts, event_loop, microseconds, synthetic
from streams import CLASSIFICATION, load, load_arrays, main, show

from streamshift import active, evaluate, tracking

SIX = ["covtype", "elec2", "gas_sensor", "insects_gradual", "spam", "weather"]
BUDGETS = 0.01, 0.05, 0.1
ROWS, SEEDS = 10_000, 10


def arrays(folder, name):
    rows, _ = load(folder, name, ROWS)
    return pd.DataFrame([x for x, _ in rows]), np.array([y for _, y in rows])


def sampled(X, y, budget, seed, strategy=None):
    """Give the accuracy and the share of labels spent. Each seed starts at another row."""
    model = tracking.TrackingClassifier(seed=seed)
    sampler = active.BudgetSampler(model, budget, seed=seed, strategy=strategy)
    result = evaluate.prequential((X[seed:], y[seed:]), sampler)
    return result.metrics["accuracy"], result.labels_spent / result.rows


def variable_uncertainty(X, y, budget, seed):
    """Let scikit-activeml's rule choose the labels of the same model."""
    model, rule = (
        tracking.TrackingClassifier(seed=seed),
        VariableUncertaintyBudgetManager(budget=budget),
    )
    right = spent = 0
    for x, label in zip(X[seed:].to_dict("records"), y[seed:].tolist(), strict=True):
        probabilities = model.predict_proba_one(x)
        right += max(probabilities, key=probabilities.get, default=None) == label
        # Its classifiers are told all classes, so they are unsure until they have seen two.
        doubt = 1 - max(probabilities.values()) if len(probabilities) > 1 else 0.5
        asked = rule.query_by_utility(np.array([doubt]))
        rule.update(np.zeros((1, 1)), asked)
        model.learn_one(x, label if len(asked) else None)
        spent += len(asked)
    return right / (len(y) - seed), spent / (len(y) - seed)


def accuracy(folder):
    """Accuracy in % of TrackingClassifier, by the rule that chooses its labels."""
    streams = {name: arrays(folder, name) for name in SIX}
    for budget in BUDGETS:
        show(f"budget {budget:.0%}", "default", "random", "every k-th", "VariableUncertainty")
        table = []
        for name, data in streams.items():
            runs = [
                [sampled(*data, budget, seed, strategy) for seed in range(SEEDS)]
                for strategy in (None, "random", "periodic")
            ]
            runs.append([variable_uncertainty(*data, budget, seed) for seed in range(3)])
            table.append([100 * np.mean(run, axis=0) for run in runs])
            show(name, *(f"{score:.1f}" for score, _ in table[-1]))
        scores, spent = np.mean(table, axis=0).T
        show("mean", *(f"{score:.1f}" for score in scores))
        show("labels spent, %", *(f"{share:.2f}" for share in spent))


def spend(folder):
    """The labels asked for, as a share of the budget, on each long classification stream."""
    show("stream", *(f"{budget:.0%}" for budget in BUDGETS))
    for name in *CLASSIFICATION, "powersupply", "steel_load", "sms_spam":
        rows, time = load(folder, name)
        if len(rows) >= 5000:
            samplers = [active.BudgetSampler(tracking.TrackingClassifier(), b) for b in BUDGETS]
            for sampler in samplers:
                evaluate.prequential(rows, sampler, time=time)
            show(name, *(f"{s.asked / (s.budget * s.rows):.1%}" for s in samplers))


def estimate(folder):
    """The estimate of the error at a budget of 10 %, in points, over 200 seeds."""
    show("stream", "true error", "bias", "its standard error", "RMSE", "95 % coverage")
    for name in "elec2", "weather", "spam":
        data, runs = arrays(folder, name), []
        for seed in range(200):
            sampler = active.BudgetSampler(tracking.TrackingClassifier(seed=seed), 0.1, seed=seed)
            error = 1 - evaluate.prequential(data, sampler).metrics["accuracy"]
            runs.append((error, sampler.estimate.error - error, sampler.estimate.standard_error))
        errors, misses, spreads = 100 * np.transpose(runs)
        figures = errors.mean(), misses.mean(), misses.std() / 200**0.5, np.mean(misses**2) ** 0.5
        covered = np.mean(abs(misses) <= 1.96 * spreads)
        show(name, *(f"{figure:.2f}" for figure in figures), f"{covered:.0%}")


def querying_loop(template, rows):
    def run():
        sampler = template.clone()
        for x, y in rows:
            _, ask = sampler.predict_one(x)
            sampler.learn_one(x, y if ask else None)

    return run, len(rows)


def their_loop(classifier, X, y):
    def run():
        model = SklearnClassifier(classifier(), classes=[0, 1]).fit(X[:10], y[:10])
        strategy = VariableUncertainty(budget=0.05, random_state=0)
        for x, label in zip(X[:, None], y[:, None], strict=True):
            model.predict(x)
            asked = strategy.query(x, model)
            strategy.update(x, asked)
            if len(asked):
                model.partial_fit(x, label)

    return run, len(y)


def speed(folder):
    """Microseconds for an event at a budget of 5 %."""
    X, y = synthetic(10, 100_000)
    ours = querying_loop(active.BudgetSampler(tracking.LinearClassifier()), as_dicts(X, y))
    classifiers = GaussianNB, lambda: SGDClassifier("log_loss")
    theirs = [their_loop(each, X[:2000], y[:2000].astype(int)) for each in classifiers]
    fast, *slow = microseconds([ours, *theirs], 3)
    show(
        "linear, and scikit-activeml's best",
        f"{fast:.2f}",
        f"{min(slow):.0f}",
        f"{min(slow) / fast:.0f}",
    )
    for name in "elec2", "weather", "insects_gradual":
        rows, _ = load(folder, name)
        sampler = active.BudgetSampler(tracking.TrackingClassifier())
        judge, labeled = sampler.clone(), []
        for x, y in rows:
            labeled.append((x, y if judge.predict_one(x)[1] else None))
            judge.learn_one(*labeled[-1])
        loops = querying_loop(sampler, rows), event_loop(sampler.model, labeled)
        wrapped, bare = microseconds(loops, 9)
        show(
            f"{name}, and bare on the same labels",
            f"{wrapped:.2f}",
            f"{bare:.2f}",
            f"{wrapped / bare - 1:+.1%}",
        )


def twenty_features(seed):
    """Four of twenty features tell the class."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=ROWS)
    return as_dicts(random.normal(np.outer(1.5 * y - 0.75, np.arange(20) < 4)), y)


def bought_accuracy(rows, budget, seed):
    """Give the accuracy with values bought at random, by the buyer, and with all of them."""
    random = np.random.default_rng(seed)
    costs = {name: int(random.integers(1, 4)) for name in rows[0][0]}
    buyer = active.FeatureBuyer(tracking.LinearClassifier(), costs, budget, seed)

    def at_random(x):
        row, left = {}, budget
        for name in random.permutation(list(costs)).tolist():
            if costs[name] <= left:
                row[name], left = x.get(name), left - costs[name]
        return row

    def score(model, buy):
        right = 0
        for x, y in rows:
            row = buy(x)
            right += model.predict_one(row) == y
            model.learn_one(row, y)
        return 100 * right / len(rows)

    blind, informed = tracking.LinearClassifier(), tracking.LinearClassifier()
    return score(blind, at_random), score(buyer, lambda x: buyer.buy(x.get)), score(informed, dict)


def buying(folder):
    """Accuracy of the linear learner when each feature costs 1, 2 or 3, over five seeds."""
    show("stream", "budget", "random", "FeatureBuyer", "everything")
    budgets = {"synthetic": 6, "keystroke": 6, "insects_gradual": 10, "elec2": 4, "weather": 4}
    for name, budget in budgets.items():
        rows = twenty_features(0) if name == "synthetic" else load(folder, name, ROWS)[0]
        scores = np.mean([bought_accuracy(rows, budget, seed) for seed in range(5)], axis=0)
        show(name, budget, *(f"{score:.1f}" for score in scores))


def threshold(folder):
    """The labels that it takes to find a threshold to within ε, as the mean of 2,000 runs."""
    show("ε", "passive", "selective", "constructive")
    random = np.random.default_rng(0)
    for precision in 0.01, 0.001, 0.0001:
        runs = [labels_needed(random, precision) for _ in range(2000)]
        show(precision, *(f"{mean:,.1f}" for mean in np.mean(runs, axis=0)))


def labels_needed(random, precision):
    truth = random.random()
    selective, constructive = active.ThresholdLearner(), active.ThresholdLearner()
    # A passive learner labels every point, and ends at the same one as the selective learner.
    points = 0
    while selective.precision > precision:
        inside = selective.high - selective.low
        points += random.geometric(inside)  # those that pass until one is in doubt
        x = random.uniform(selective.low, selective.high)
        selective.learn_one(x, x > truth)
    while constructive.precision > precision:
        constructive.learn_one(constructive.threshold, constructive.threshold > truth)
    return points, selective.labels, constructive.labels


def batch_accuracy(X, y, strategy, copies, seed):
    """Label 50 of each 600 rows, after predicting them. The pool may be of tenfold copies."""
    model, right = tracking.TrackingClassifier(seed=seed), []
    for start in range(0, len(y), 600):
        rows = np.arange(start, min(start + 600, len(y)))
        right += [*(model.predict_many(X[rows]) == y[rows])] if start else []
        pool = np.repeat(rows[::10], 10) if copies else rows
        if strategy == "random":
            chosen = np.random.default_rng([seed, start]).permutation(pool)[:50]
        else:
            chosen = pool[active.select(model, X[pool], 50, strategy=strategy, seed=seed + start)]
        chosen = np.random.default_rng(seed).permutation(chosen)
        model.learn_many(X[chosen], y[chosen])
    return 100 * np.mean(right)


def batches(folder, rows=6000):
    """Points that `select` gains over a random choice, and with a pool of 60 rows in ten copies."""
    show("stream", "random", "select", "random, copies", "select, copies")
    table = []
    for name in CLASSIFICATION:
        X, y = load_arrays(folder, name, rows)
        table.append([])
        seeds = 5 if len(y) > 2000 else 40  # a short stream has few batches
        for copies in False, True:
            blind, chosen = (
                np.mean([batch_accuracy(X, y, strategy, copies, seed) for seed in range(seeds)])
                for strategy in ("random", None)
            )
            table[-1] += [blind, chosen - blind]
        show(name, *(f"{each:.1f}" for each in table[-1]))
    show("mean", *(f"{each:.1f}" for each in np.mean(table, axis=0)))


def rare_class(folder, runs=40):
    """The labels, in batches of 10, until one is of a distinct class of 3 %."""
    for strategy in None, "random":
        needed = []
        for seed in range(runs):
            random, model, out = np.random.default_rng(seed), tracking.LinearClassifier(), []
            y = random.choice(3, 600, p=[0.485, 0.485, 0.03])
            X = random.normal(np.outer(np.array([-1, 1, 6])[y], np.arange(5) < 2))
            while 2 not in y[out]:
                batch = active.select(model, X, 10, exclude=out, strategy=strategy, seed=seed)
                model.learn_many(X[batch], y[batch])
                out += batch
            needed.append(len(out))
        show(strategy or "default", f"mean {np.mean(needed):.0f}", f"most {max(needed)}")


if __name__ == "__main__":
    main(__doc__, accuracy, spend, estimate, speed, buying, threshold, batches, rare_class)
