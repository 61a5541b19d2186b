"""The figures of HTTP and Kafka: `python benchmarks/serving.py FOLDER`, on Linux."""

import asyncio
import collections
import contextlib
import http.client
import itertools
import json
import multiprocessing
import os
import random
import signal
import socket
import statistics
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvloop
from live import events, generated, main, run, saved_models, start_afresh, write
from river import forest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from streams import load, show

from streamshift import live, tracking
from streamshift.live.job import Settings
from streamshift.live.template import Template
from streamshift.serve import server

FORK = multiprocessing.get_context("fork")  # so that kills fall in the work, and not among imports
HEAD = (
    b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"%sContent-Length: %d\r\n\r\n"
)
# librdkafka's threads do not survive a fork, so the cluster has a process of its own.
CLUSTER = """
import json, sys, confluent_kafka
producer = confluent_kafka.Producer({"test.mock.num.brokers": 3, "log_level": 0})
producer.list_topics("answers", 10)
for line in open("events.jsonl"):
    producer.produce("events", line.strip(), json.loads(line)["key"])
producer.flush()
print(",".join(f"{b.host}:{b.port}" for b in producer.list_topics().brokers.values()), flush=True)
sys.stdin.read()
"""


def serve_ours(listener, template, options):
    stops = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
    server._listen = lambda *_: listener
    settings = Settings(Path("state"), stop=lambda: bool(stops), **options)
    server.serve(Template(template), settings, "", 0, str)


def serve_river(listener):
    """The same server, with Starlette, around a forest in memory: no journal, checks or metrics."""
    model = forest.ARFClassifier(seed=0)

    def answer(event):
        probabilities = model.predict_proba_one(event["x"])
        model.learn_one(event["x"], event["y"])
        prediction = max(probabilities, key=probabilities.get, default=None)
        return {"id": event["id"], "prediction": prediction, "probabilities": probabilities}

    async def endpoint(request):
        body = await request.json()
        return JSONResponse(list(map(answer, body)) if isinstance(body, list) else answer(body))

    with server.web_server(
        Starlette(routes=[Route("/events", endpoint, methods=["POST"])]), listener
    ):
        signal.pause()


@contextlib.contextmanager
def started(target, *arguments):
    child = FORK.Process(None, target, None, arguments)
    child.start()
    try:
        yield child
    finally:
        child.kill()
        child.join()


def send(port, body, key):
    """Send a request until it has its response. Give that, and how often it was sent."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    for attempt in itertools.count(1):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        with (
            contextlib.closing(connection),
            contextlib.suppress(OSError, http.client.HTTPException),
        ):
            connection.request("POST", "/events", json.dumps(body), headers)
            if (response := connection.getresponse()).status != 503:
                return json.loads(response.read()), attempt
        time.sleep(0.01)


async def press(port, bodies, has_keys, clients=32):
    """Give the seconds of each request. A client sends its next as soon as it has a response."""
    seconds = []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            key = b"Idempotency-Key: %s\r\n" % uuid.uuid4().hex.encode() if has_keys else b""
            start = time.perf_counter()
            writer.write(HEAD % (key, len(body)) + body)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
            seconds.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return seconds


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def speed(folder, turns=3):
    """32 clients send elec2's labeled rows to one key. Each line is the best of some turns."""
    rows, _ = load(folder, "elec2", 40_000)
    records = [{"id": n, "x": x, "y": str(y)} for n, (x, y) in enumerate(rows)]
    ours = serve_ours, tracking.TrackingClassifier(), {}
    servers = {"River": ((serve_river,), False), "ours": (ours, False), "ours, keys": (ours, True)}
    show("", "events/s", "median, ms", "99th, ms", "server's CPU, µs an event")
    for size, count in (1, 15_000), (100, len(records)):
        parts = [records[n : n + size] for n in range(0, count, size)]
        bodies = [json.dumps(part if size > 1 else part[0]).encode() for part in parts]
        results = collections.defaultdict(list)
        for _, (name, ((target, *rest), has_keys)) in itertools.product(
            range(turns), servers.items()
        ):
            start_afresh()
            with (
                socket.create_server(("127.0.0.1", 0)) as listener,
                started(target, listener, *rest) as child,
            ):
                send(port := listener.getsockname()[1], [], "")
                start, used = time.perf_counter(), cpu_seconds(child.pid)
                seconds = uvloop.run(press(port, iter(bodies), has_keys))
                rate, used = count / (time.perf_counter() - start), cpu_seconds(child.pid) - used
            cuts = statistics.quantiles(seconds, n=100)
            results[name].append((rate, 1e3 * cuts[49], 1e3 * cuts[98], 1e6 * used / count))
        for name, turns_of_one in results.items():
            show(f"{name}, {size} a request", *(f"{each:,.1f}" for each in max(turns_of_one)))


def by_key(answers):
    found = collections.defaultdict(list)
    for answer in answers:
        found[answer["key"]].append(answer)
    return found


def unbroken(records, template):
    """Give the answers and the models of `run` on a file."""
    start_afresh()
    write(records)
    run(template)
    answers, models = Path("answers.jsonl").read_bytes(), saved_models()
    start_afresh()
    return list(map(json.loads, answers.splitlines())), models


def http_kills(_folder, count=100):
    """Clients that retry, each with keys of its own, send requests of 1 to 9 events."""
    template, chance = tracking.TrackingClassifier(), random.Random(0)
    records = list(events(generated(30_000), keys=12, delay=70))
    expected, models = unbroken(records, template)
    for clients in 4, 1:
        answered, repeats, killed = [], [], 0

        def client(port, number, clients=clients, answered=answered, repeats=repeats):
            own = (each for each in records if int(each["key"][4:]) % clients == number)
            sizes = random.Random(number)
            while part := list(itertools.islice(own, sizes.randrange(1, 10))):
                answers, attempts = send(port, part, uuid.uuid4().hex)
                answered += answers
                repeats.append(attempts > 1)

        start_afresh()
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
            port, arguments = (
                listener.getsockname()[1],
                (listener, template, {"checkpoint_every": 500}),
            )
            work = [pool.submit(client, port, number) for number in range(clients)]
            for goal in sorted(chance.uniform(0, 0.95 * len(expected)) for _ in range(count)):
                with started(serve_ours, *arguments) as child:
                    while len(answered) < goal and child.is_alive():
                        time.sleep(0.002)
                    time.sleep(chance.uniform(0, 0.03))
                killed += child.exitcode == -signal.SIGKILL and not all(w.done() for w in work)
            with started(serve_ours, *arguments) as child:
                collections.deque((each.result() for each in work), 0)
                child.terminate()
                child.join()
        show(f"{clients} clients: kills, of {count}, amid their work", killed)
        show("requests that were sent again", sum(repeats))
        is_same = answered == expected if clients == 1 else by_key(answered) == by_key(expected)
        show("the answers are those of run", is_same)
        show("the models are those of run", saved_models() == models)


def read_topic(source, template, options):
    live.run(source, template, state="state", **options)


def kafka_kills(_folder, count=100):
    """Twelve keys in four partitions on three brokers of librdkafka's mock cluster."""
    template, chance = tracking.TrackingClassifier(), random.Random(0)
    expected, models = unbroken(list(events(generated(30_000), keys=12, delay=70)), template)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        source = f"kafka://{cluster.stdout.readline().strip()}/events"
        options, output = (
            {"output": "answers.jsonl", "checkpoint_every": 500},
            Path("answers.jsonl"),
        )
        size = len(live.events.to_lines(expected))
        killed, gone, delivered = 0, 0, b""
        for goal in sorted(chance.uniform(0, 0.9 * size) for _ in range(count)):
            with started(read_topic, source, template, options | {"follow": True}) as child:
                while child.is_alive() and not (output.exists() and output.stat().st_size > goal):
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 0.03))
            now = output.read_bytes()
            killed += child.exitcode == -signal.SIGKILL and len(now) < size
            gone, delivered = gone + (not now.startswith(delivered)), now
        with started(read_topic, source, template, options) as child:
            child.join()
    answers = map(json.loads, output.read_bytes().splitlines())
    show(f"kills, of {count}, before the last answer", killed)
    show("restarts after which a delivered answer was gone", gone)
    show("each key's answers are those of run on a file", by_key(answers) == by_key(expected))
    show("the models are those of run on a file", saved_models() == models)


if __name__ == "__main__":
    main(__doc__, speed, http_kills, kafka_kills)
