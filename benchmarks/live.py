"""The figures of live runs and Spark: `python benchmarks/live.py FOLDER`. It needs Linux."""

import collections
import contextlib
import hashlib
import itertools
import json
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

from river import forest, linear_model, preprocessing
from streams import load, parser, show

import streamshift
from streamshift import live, tracking
from streamshift.live.journal import Journal
from streamshift.live.store import CheckpointStore

BAD_LINES = '{"id": 1, "x": {"a"', '{"id": 1, "x": {"a": [1]}}', '{"id": "nobody", "y": 1}'
# The peak that `wait4` gives for a child is at least its parent's.
MEASURED = """
import time
from streamshift.cli import app
app(standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], time.process_time())
"""


def generated(count):
    """Rows of eight numbers, with one of two classes."""
    chance = random.Random(0)
    for _ in range(count):
        x = {f"f{column}": round(chance.gauss(0, 1), 4) for column in range(8)}
        yield x, x["f0"] + x["f1"] * x["f2"] + chance.gauss(0, 0.5) > 0


def events(rows, keys, delay=0, to_the_end=False):
    """Deal rows to keys in turn, which is the worst order for a cache."""
    due = collections.deque()
    for number, (x, y) in enumerate(rows):
        head = {"id": number, "key": f"clé/{number % keys}"}
        yield head | {"x": x} | ({} if delay else {"y": y})
        if delay:
            due.append(head | {"y": y})
            if len(due) > delay:
                yield due.popleft()
    yield from due if to_the_end else ()


def write(records, bad_share=0.0):
    chance = random.Random(0)
    with open("events.jsonl", "w") as file:
        for record in records:
            print(json.dumps(record), file=file)
            if chance.random() < bad_share:
                print(chance.choice(BAD_LINES), file=file)


def plain_loop(template, lines):
    """What a user would write. It keeps no checkpoint, and only yields its answers."""
    models, waiting = collections.defaultdict(template.clone), {}
    for line in lines:
        event = json.loads(line)
        model = models[event["key"]]
        if "x" not in event:
            model.learn_one(waiting.pop(event["id"]), event["y"], **late(model, event))
            continue
        yield model.predict_proba_one(event["x"])
        if "y" in event:
            model.learn_one(event["x"], event["y"])
        else:
            waiting[event["id"]] = event["x"]
            if keywords := late(model, event):
                model.learn_one(event["x"], None, **keywords)


def late(model, event):
    return {"event_id": event["id"]} if hasattr(model, "dropped") else {}


def differences(answers, records):
    expected = plain_loop(tracking.TrackingClassifier(), map(json.dumps, records))
    return sum(
        list(answer["probabilities"].values()) != list(probabilities.values())
        for answer, probabilities in zip(answers, expected, strict=True)
    )


def start_afresh():
    shutil.rmtree("state", ignore_errors=True)
    Path("answers.jsonl").unlink(missing_ok=True)


def run(template, **options):
    return live.run("events.jsonl", template, state="state", output="answers.jsonl", **options)


def written():
    return [Path(name).read_bytes() for name in ("answers.jsonl", "state/dead-letters.jsonl")]


def kills(_folder, runs=10, kills_a_run=20):
    """Each process is forked, so that kills fall in the run and not among Python's imports."""
    records = list(events(generated(3000), keys=20, delay=70))
    write(records, bad_share=0.01)
    template, options = tracking.TrackingClassifier(), {"checkpoint_every": 100, "memory": 2}
    run(template)
    unbroken = written()
    answers = map(json.loads, unbroken[0].splitlines())
    show("answers that differ from the plain loop's", differences(answers, records))
    chance, killed, unequal = random.Random(0), 0, 0
    for _ in range(runs):
        start_afresh()
        for size in sorted(chance.uniform(0, len(unbroken[0])) for _ in range(kills_a_run)):
            child = multiprocessing.get_context("fork").Process(
                None, run, None, [template], options | {"follow": True}
            )
            child.start()
            while child.is_alive() and answered_bytes() < size:
                time.sleep(0.005)
            child.join(chance.uniform(0, 0.1))
            child.kill()
            child.join()
            killed += child.exitcode == -signal.SIGKILL
        run(template, **options)
        unequal += written() != unbroken
    show(f"kills, of {runs * kills_a_run}, that met a running process", killed)
    show(f"runs, of {runs}, whose output or dead letters differ from an unbroken run's", unequal)


def read_pipe(pipe, template, options):
    sys.stdin = open(pipe, "rb")  # noqa: SIM115
    live.run("-", template, state="state", output="answers.jsonl", **options)


def send(pipe, lines, seed):
    chance = random.Random(seed)
    with contextlib.suppress(BrokenPipeError), open(pipe, "wb", 0) as file:
        while part := b"".join(itertools.islice(lines, chance.randrange(1, 60))):
            file.write(part)
            time.sleep(chance.uniform(0, 0.01))


def pipe_kills(_folder, count=100):
    """After each kill, the client sends all that the folder has not taken in."""
    write(events(generated(100_000), keys=20, delay=70), bad_share=0.01)
    template, options = tracking.LinearClassifier(), {"checkpoint_every": 500}
    run(template)
    unbroken, models = written(), saved_models()
    lines = Path("events.jsonl").read_bytes().splitlines(keepends=True)
    start_afresh()
    os.mkfifo("pipe")
    context, chance = multiprocessing.get_context("fork"), random.Random(0)
    killed = replays = gone = 0
    delivered = b""
    for turn in range(count + 1):
        done, journaled = taken_in()
        replays += journaled > 0
        child = context.Process(None, read_pipe, None, ["pipe", template, options])
        client = context.Process(None, send, None, ["pipe", iter(lines[done + journaled :]), turn])
        child.start()
        client.start()
        child.join(chance.uniform(0.02, 0.4) if turn < count else None)
        for process in child, client:
            process.kill()
            process.join()
        killed += child.exitcode == -signal.SIGKILL
        now = Path("answers.jsonl").read_bytes() if answered_bytes() else b""
        gone, delivered = gone + (not now.startswith(delivered)), now
    show(f"kills, of {count}, that met a running process", killed)
    show("restarts that replayed a journal", replays)
    show("restarts after which a delivered answer was gone", gone)
    show("the answers and dead letters are an unbroken run's", written() == unbroken)
    show("the models are an unbroken run's", saved_models() == models)


def taken_in():
    """Count the lines in the checkpoint, and those after them in the journal."""
    done = 0
    with contextlib.suppress(ValueError), CheckpointStore.reading(Path("state")) as store:
        done = store.progress()["journal"]
    return done, len(Journal(Path("state/journal"), done))


def saved_models():
    return [pickle.dumps(live.read_model("state", key)) for key in live.read_keys("state")]


def journal(_folder, count=300_000):
    """Wall time, the best of five, of a feed from `cat`, with and without the journal's file."""
    write(events(generated(count), keys=8))

    def seconds(template):
        start_afresh()
        with subprocess.Popen(["cat", "events.jsonl"], stdout=subprocess.PIPE) as cat:
            start = time.perf_counter()
            with mock.patch("sys.stdin", cat.stdout):
                live.run("-", template, state="state", output="answers.jsonl")
            return time.perf_counter() - start

    def queue_only(self, record):
        self._queue(record)
        self._durable = len(self.records)

    show("", "µs an event", "without", "throughput lost")
    for template in tracking.LinearClassifier(), tracking.TrackingClassifier():
        durable, plain = [], []
        for _ in range(5):
            durable.append(1e6 * seconds(template) / count)
            with mock.patch.object(Journal, "append", queue_only):
                plain.append(1e6 * seconds(template) / count)
        best = min(durable), min(plain)
        show(template, *(f"{each:.1f}" for each in best), f"{1 - best[1] / best[0]:.0%}")


def answered_bytes():
    return os.path.getsize("answers.jsonl") if os.path.exists("answers.jsonl") else 0


def speed(folder):
    """CPU time, the best of three, with a checkpoint each 10,000 lines."""
    rows, _ = load(folder, "elec2", 40_000)
    linear = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    pairs = [
        (tracking.TrackingClassifier(), forest.ARFClassifier(seed=0)),
        (tracking.LinearClassifier(), linear),
    ]
    rows = [(x, y == rows[0][1]) for x, y in rows]
    show("", "keys", "labels", "ours, µs", "River, µs", "ratio")
    for (ours, theirs), (keys, delay) in itertools.product(pairs, [(1, 0), (8, 0), (8, 50)]):
        write(events(rows, keys, delay))
        mine, rivers = [], []
        for _ in range(3):
            start_afresh()
            start = time.process_time()
            run(ours, checkpoint_every=10_000)
            mine.append((time.process_time() - start) / len(rows))
            with open("events.jsonl") as file:
                start = time.process_time()
                collections.deque(plain_loop(theirs, file), 0)
                rivers.append((time.process_time() - start) / len(rows))
        times = f"{1e6 * min(mine):.1f}", f"{1e6 * min(rivers):.1f}"
        show(ours, keys, "late" if delay else "at once", *times, f"{min(rivers) / min(mine):.1f}")


def command(*flags):
    """Run the command on a new folder. Give its peak in MB, its CPU time and its last words."""
    start_afresh()
    words = ["run", "events.jsonl", "--state", "state", "--output", "answers.jsonl", *flags]
    child = subprocess.run(
        [sys.executable, "-c", MEASURED, *words], capture_output=True, check=True, text=True
    )
    peak, seconds = map(float, child.stdout.split())
    return peak * 1024 / 1e6, seconds, child.stderr.splitlines()[-1]


def sizing(count, keys):
    write(events(generated(count), keys))
    peak, seconds, _ = command()
    with contextlib.closing(sqlite3.connect("state/state.sqlite")) as database:
        stored, size = database.execute("SELECT count(*), avg(length(state)) FROM keys").fetchone()
    show(
        f"{stored:,} keys, {count:,} events",
        f"peak {peak:.0f} MB",
        f"{size / 1e3:.1f} kB a state",
        f"{Path('state/state.sqlite').stat().st_size / stored / 1e3:.1f} kB of database a key",
        f"{1e6 * seconds / count:.0f} µs an event",
    )


def flat(_folder):
    for count in 100_000, 1_000_000:
        sizing(count, keys=20)


def scale(_folder):
    sizing(100_000, keys=100_000)
    sizing(20_000, keys=4000)


def waiting(_folder, count=1_000_000):
    """A million events and then all their labels, beside the same with each label 50 rows late."""
    streamshift.save(tracking.LinearClassifier(), "linear.ssm")
    linear = "--model", "linear.ssm"
    for flags, keys, name in (linear, 1, int), (linear, 1000, random_id), ((), 1, int):
        write(events(generated(2), keys=1))
        base, start, _ = command(*flags)
        show(
            f"{'linear' if flags else 'default'}, {keys:,} keys, ids like {name(7)}",
            f"{base:.0f} MB",
        )
        for delay in 50, count:
            feed = events(generated(count), keys, delay, to_the_end=True)
            write(each | {"id": name(each["id"])} for each in feed)
            peak, seconds, totals = command(*flags)
            disk = Path("state/state.sqlite").stat().st_size / 1e6
            cost = f"{1e6 * (seconds - start) / count:.1f} µs an event"
            show(f"{delay:,} waiting", f"{peak - base:.0f} MB more", f"{disk:.0f} MB on disk", cost)
            show(totals)


def random_id(number):
    return hashlib.md5(b"%d" % number).hexdigest()


def swaps(_folder):
    """What an event costs when its key must be read back and written again."""
    for template, age in itertools.product(
        [tracking.TrackingClassifier(), tracking.LinearClassifier()], [10, 5000, 20_000]
    ):
        step, records = live.KeyedStep(template), list(events(generated(age + 1), keys=1))
        state, _ = step(None, records[:-1])
        start = time.process_time()
        for _ in range(100):
            step(state, records[-1:])
        milliseconds = (time.process_time() - start) * 1e3 / 100
        sizes = (f"{size / 1e3:.1f} kB" for size in (step.model(state)._nbytes(), len(state)))
        show(template, f"{age:,} events", *sizes, f"{milliseconds:.2f} ms")


def family_seconds(pid):
    """Give the CPU time of a process and of all that it started."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(family_seconds, children.split()))


def spark(_folder, count=200_000):
    """Two queries from one checkpoint. The second is timed: the JVM and its Python workers."""
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    records = list(events(generated(count + 10_000), keys=100))
    columns = (
        f"id long, key string, y boolean, x struct<{' double, '.join(records[0]['x'])} double>"
    )
    os.mkdir("feed")
    for part in records[:10_000], records[10_000:]:
        write(part)
        os.rename("events.jsonl", f"feed/{len(part)}.json")
        start = family_seconds(os.getpid())
        stream = session.readStream.schema(columns).json("feed")
        answers = streamshift.spark.answer(stream, tracking.TrackingClassifier(), order="id")
        writer = answers.writeStream.option("checkpointLocation", "checkpoint")
        writer.trigger(availableNow=True).start("answers").awaitTermination()
        seconds = family_seconds(os.getpid()) - start
    show("µs of CPU time an event", f"{1e6 * seconds / count:.0f}")
    rows = session.read.parquet("answers").orderBy("id").collect()
    show("answers that differ from the plain loop's", differences(rows, records))
    session.stop()


def main(description, *functions):
    """Run the parts that the command line asks for, each in a folder of its own."""
    parts = {part.__name__: part for part in functions}
    options = parser(description, parts).parse_args()
    data = options.folder.resolve()
    warnings.simplefilter("ignore")
    for model in tracking.TrackingClassifier(), tracking.LinearClassifier():
        model.learn_one({}, 0)  # compiles
        model.explain_one({})
    for name in options.only:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            parts[name](data)


if __name__ == "__main__":
    main(__doc__, kills, pipe_kills, speed, journal, waiting, flat, swaps, spark, scale)
