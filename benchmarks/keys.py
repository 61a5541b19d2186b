"""The figures of new, shared and adapted keys: `python benchmarks/keys.py FOLDER`."""

import collections
import contextlib
import copy
import json
import multiprocessing
import os
import random
import statistics
import time
from pathlib import Path

from live import events, generated, main, run, start_afresh, write
from streams import load, show

from streamshift import active, tracking


def predictions():
    with open("answers.jsonl") as file:
        return [json.loads(line)["prediction"] for line in file]


def new_keys(_folder):
    """CPU time with the checkpoint, the best of three, less that of as many lines of one key."""

    def seconds(template, count, keys, shared):
        write(events(generated(count), keys))
        times = []
        for _ in range(3):
            start_afresh()
            start = time.process_time()
            run(template, shared=shared)
            times.append(time.process_time() - start)
        return min(times)

    show("ms a key, that has", "1 event", "2 events", "30 events")
    default, linear = tracking.TrackingClassifier(), tracking.LinearClassifier()
    for template, shared in (default, False), (default, True), (linear, False):
        costs = []
        for keys, each in (5000, 1), (100, 2), (100, 30):
            many, one = (seconds(template, keys * each, count, shared) for count in (keys, 1))
            costs.append((many - one) / keys)
        show(f"{template}{', shared' * shared}", *(f"{1e3 * cost:.2f}" for cost in costs))


def keyed(keys, each, kinship, is_curved):
    """Each key has a rule on eight numbers, which is a mix of a common rule and one of its own."""
    chance = random.Random(0)

    def numbers(count):
        return [round(chance.gauss(0, 1), 4) for _ in range(count)]

    common = numbers(10)
    rules = [
        [kinship * a + (1 - kinship) * b for a, b in zip(common, numbers(10), strict=True)]
        for _ in range(keys)
    ]
    for number in range(keys * each):
        x, rule = numbers(8), rules[number % keys]
        terms = *x, 1, is_curved * 2 * x[0] * x[1]
        y = sum(a * b for a, b in zip(rule, terms, strict=True)) + chance.gauss(0, 0.5) > 0
        yield {
            "id": number,
            "key": number % keys,
            "x": dict(zip("abcdefgh", x, strict=True)),
            "y": y,
        }


def shared(_folder):
    """The default classifier's share of wrong answers, from each key's first event on."""
    show("errors, %", "separate", "shared")
    for keys, each, kinship in (1000, 30, 0.8), (20, 2000, 0):
        for is_curved in False, True:
            write(records := list(keyed(keys, each, kinship, is_curved)))
            errors = []
            for is_shared in False, True:
                start_afresh()
                run(tracking.TrackingClassifier(), shared=is_shared)
                pairs = zip(predictions(), records, strict=True)
                errors.append(statistics.fmean(given != record["y"] for given, record in pairs))
            kind = (
                f"{'related' if kinship else 'unrelated'}, {'curved' if is_curved else 'straight'}"
            )
            show(f"{keys:,} keys of {each:,}, {kind}", *(f"{100 * e:.1f}" for e in errors))


def bought(template, rows, delay=50):
    """The lines of a client that sends only the labels that are asked for, some rows late."""
    twin, due = copy.deepcopy(template), collections.deque()
    for number, (x, y) in enumerate(rows):
        yield {"id": number, "x": x}
        ask = twin.predict_one(x)[1]
        twin.learn_one(x, None, event_id=number if ask else None)
        due.append({"id": number, "y": y} if ask else None)
        if len(due) > delay and (label := due.popleft()):
            twin.learn_one(None, label["y"], event_id=label["id"])
            yield label


def difference(folder, runs=100, length=3000):
    """Each run trains on 1,000 rows of a stream, and goes on at another place with a 2 % budget."""
    show("", f"held, of {runs}", "mean size of the difference", "mean width")
    streams = {name: load(folder, name, 40_000)[0] for name in ("elec2", "insects_gradual")}
    streams["elec2's price"] = [
        ({name: x[name] for name in x if name != "nswprice"}, 1000 * x["nswprice"])
        for x, _ in streams["elec2"]
    ]
    for name, stream in streams.items():
        regresses, held, sizes, widths = type(stream[0][1]) is float, 0, [], []
        for seed in range(runs):
            old, new = random.Random(seed).sample(range(len(stream) - length), 2)
            frozen = (tracking.LinearRegressor if regresses else tracking.TrackingClassifier)()
            for x, y in stream[old : old + 1000]:
                frozen.learn_one(x, y)
            template, rows = (
                active.BudgetSampler(frozen, 0.02, seed=seed),
                stream[new : new + length],
            )
            start_afresh()
            write(bought(template, rows))
            low, high = run(template).difference_interval or (0, 0)
            truth = statistics.fmean(
                abs(given - y) - abs(frozen.predict_one(x) - y)
                if regresses
                else (given == y) - (frozen.predict_one(x) == y)
                for given, (x, y) in zip(predictions(), rows, strict=True)
            )
            held += low <= truth <= high
            sizes.append(abs(truth))
            widths.append(high - low)
        show(name, held, *(f"{statistics.fmean(each):.3g}" for each in (sizes, widths)))


def run_in(folder):
    with contextlib.chdir(folder):
        start_afresh()
        run(tracking.TrackingClassifier())


def cores(_folder, count=200_000):
    """Wall time, the best of three: one process for 16 keys, and two for eight each."""
    records = list(events(generated(count), keys=16, delay=50))
    for name, remainders in ("all", (0, 1)), ("even", (0,)), ("odd", (1,)):
        os.mkdir(name)
        with contextlib.chdir(name):
            write(each for each in records if each["id"] % 2 in remainders)
    del records

    def seconds(*folders):
        fork, start = multiprocessing.get_context("fork"), time.perf_counter()
        children = [fork.Process(None, run_in, None, [Path(folder)]) for folder in folders]
        for child in children:
            child.start()
        for child in children:
            child.join()
            assert child.exitcode == 0
        return time.perf_counter() - start

    turns = [(seconds("all"), seconds("even", "odd")) for _ in range(3)]
    one, two = map(min, zip(*turns, strict=True))
    show(
        "events a second",
        f"one: {count / one:,.0f}",
        f"two: {count / two:,.0f}",
        f"{one / two:.2f}",
    )


if __name__ == "__main__":
    main(__doc__, new_keys, shared, difference, cores)
