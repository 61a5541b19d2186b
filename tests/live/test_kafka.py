"""Topics, on librdkafka's mock cluster, which speaks the real protocol on loopback."""

import collections
import json
import socket
from pathlib import Path

import pytest

from streamshift import live, tracking
from streamshift.live import kafka
from streamshift.live.store import CheckpointStore
from tests.live.feeds import Crash, after, crash, events, plain_loop, read

client = pytest.importorskip("confluent_kafka")
pytestmark = pytest.mark.filterwarnings("ignore:Line")


class Cluster:
    def __init__(self):
        self.producer = client.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=10).brokers.values()
        self.brokers = f"{broker.host}:{broker.port}"
        self.producer.list_topics("answers", 10)

    def send(self, records, topic="events"):
        for record in records:
            self.producer.produce(topic, json.dumps(record, indent=1), repr(record.get("key")))
        self.producer.flush()

    def consumer(self, group):
        settings = {"bootstrap.servers": self.brokers, "enable.partition.eof": True}
        return client.Consumer(settings | {"group.id": group, "fetch.wait.max.ms": 10})

    def messages(self, topic):
        consumer, found, ends = self.consumer("test"), [], 0
        consumer.assign(
            [client.TopicPartition(topic, n, client.OFFSET_BEGINNING) for n in range(4)]
        )
        while ends < 4:
            if (message := consumer.poll(10)).error():
                ends += 1
            else:
                found.append(message)
        consumer.close()
        return found

    def run(self, topic="events", **options):
        options = {"state": "state", "output": "answers.jsonl"} | options
        return live.run(f"kafka://{self.brokers}/{topic}", tracking.LinearClassifier(), **options)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cluster()


def by_key(answers):
    found = collections.defaultdict(list)
    for answer in answers:
        found[answer["key"]].append(answer)
    return found


def test_across_crashes_each_event_is_learnt_once_and_no_answer_moves(cluster, monkeypatch):
    monkeypatch.setattr(kafka, "_AHEAD", 130)
    cluster.send(records := events(600))
    cluster.producer.produce("events", None)
    cluster.producer.produce("events", b"\xff")
    cluster.producer.flush()
    delivered = b""
    for lines in 150, 420:
        with pytest.raises(Crash):
            cluster.run(checkpoint_every=100, progress=after(lines, crash), follow=True)
        assert Path("answers.jsonl").read_bytes().startswith(delivered)
        delivered = Path("answers.jsonl").read_bytes()
    summary = cluster.run()
    assert Path("answers.jsonl").read_bytes().startswith(delivered)
    assert (summary.lines, summary.dead_letters) == (len(records) + 2, 1)
    expected, _ = plain_loop(tracking.LinearClassifier(), records)
    assert by_key(read(Path("answers.jsonl"))) == by_key(expected)


def test_a_topic_gets_each_answer_at_least_once_and_a_repeat_is_the_same(cluster):
    cluster.send(records := events(300))
    Path("kafka.properties").write_text("# for the lag\n\ngroup.id = models\n")
    options = {"output": f"kafka://{cluster.brokers}/answers", "kafka_settings": "kafka.properties"}
    with pytest.raises(Crash):
        cluster.run(checkpoint_every=100, progress=after(150, crash), **options)
    cluster.run(**options)
    messages = cluster.messages("answers")
    once = [json.loads(value) for value in dict.fromkeys(each.value() for each in messages)]
    assert by_key(once) == by_key(plain_loop(tracking.LinearClassifier(), records)[0])
    assert {each.key() for each in messages if json.loads(each.value())["key"] == "a"} == {b"a"}
    group = cluster.consumer("models")
    places = group.committed([client.TopicPartition("events", n) for n in range(4)], 10)
    group.close()
    assert sum(max(each.offset, 0) for each in places) == len(records)


def test_another_topic_and_messages_that_are_gone_need_their_flags(cluster):
    for topic in "events", "next":
        cluster.send([{"id": 1, "x": {}, "y": topic}], topic)
    cluster.run()
    with pytest.raises(ValueError, match="has read the topic 'events'"):
        cluster.run("next")
    assert cluster.run("next", next_file=True).answers == 2
    with CheckpointStore.reading(Path("state")) as store:
        template = store.template()
    with CheckpointStore.writing(Path("state"), template) as store:
        progress = store.progress()
        progress["kafka"]["offsets"] = dict.fromkeys(progress["kafka"]["offsets"], 99)
        store.commit(progress)
    with pytest.raises(ValueError, match="no longer has the next message"):
        cluster.run("next")
    assert cluster.run("next", skip_unread=True).answers == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [("sasl.password hunter2", "Line 1 of"), ("ssl.truststore.location=hunter2", "refuses its")],
)
def test_bad_settings_get_a_sentence_that_holds_no_secret(cluster, settings, message):
    Path("kafka.properties").write_text(settings)
    with pytest.raises(ValueError, match=message) as raised:
        cluster.run(kafka_settings="kafka.properties")
    assert "hunter2" not in str(raised.value)


def test_a_bad_address_gets_a_sentence(cluster, monkeypatch):
    for topic in "", "a/b":
        with pytest.raises(ValueError, match="kafka://BROKERS/TOPIC"):
            cluster.run(topic)
    with pytest.raises(ValueError, match="topic of the events"):
        cluster.run(output=f"kafka://{cluster.brokers}/events")
    monkeypatch.setattr(kafka, "_TIMEOUT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cluster.brokers = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(OSError, match=r"does not answer.*refused"):
            cluster.run()
