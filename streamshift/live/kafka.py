"""Kafka topics as the input and the output of a run. It needs the extra `kafka`."""

from __future__ import annotations

import contextlib
import logging
import re
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from streamshift._engine import show
from streamshift.live.events import as_one_line, to_lines
from streamshift.live.files import Sink
from streamshift.live.journal import Journal, Record
from streamshift.live.sources import PATIENCE, JournalSource

SCHEME = "kafka://"
_ADDRESS = re.compile(r"kafka://([^/@\s]+)/([\w.-]{1,249})", re.ASCII)
_TIMEOUT = 10  # seconds for the brokers to answer
_PARTITION_SECONDS = 30  # between two looks for new partitions
_AHEAD = 4096  # messages that share one sync
# The guarantees rest on these, so no file may change them.
_READING = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
}
_WRITING = {"enable.idempotence": True, "acks": "all"}


class Topic(NamedTuple):
    """A topic's name, and the settings of a client that can reach it."""

    name: str
    settings: dict[str, str]

    @classmethod
    def at(cls, address: str, settings_file: Path | None) -> Topic:
        if not (parts := _ADDRESS.fullmatch(address)):
            raise ValueError(
                "A topic is written as kafka://BROKERS/TOPIC, as in kafka://a:9092,b:9092/sales. "
                "A user and a password go in the file of --kafka-settings."
            )
        settings = _read_settings(settings_file) if settings_file else {}
        return cls(parts[2], settings | {"bootstrap.servers": parts[1]})


class _Client:
    """A consumer or a producer of one topic, whose troubles become sentences."""

    def __init__(self, topic: Topic, kind: str, settings: dict[str, Any]) -> None:
        try:
            import confluent_kafka
        except ImportError:
            raise ValueError('Kafka needs an extra: pip install "streamshift[kafka]".') from None
        self.library, self._topic = confluent_kafka, topic
        self._trouble, self._is_connected = "", False
        log = logging.getLogger(__name__)
        log.addHandler(logging.NullHandler())
        try:
            self.handle = getattr(confluent_kafka, kind)(
                settings | {"error_cb": self._note, "logger": log}
            )
        except confluent_kafka.KafkaException as error:
            raise ValueError(
                f"Kafka's client refuses its settings. {error.args[0].str()}"
            ) from None

    def describe(self) -> tuple[str, list[int]]:
        """Give the cluster's id and the topic's partitions."""
        name, brokers = self._topic.name, self._topic.settings["bootstrap.servers"]
        try:
            cluster = self.handle.list_topics(name, _TIMEOUT)
        except self.library.KafkaException as error:
            self.handle.poll(0)  # which calls `_note`
            raise OSError(
                f"Kafka does not answer at {show(brokers)} ({self._trouble or error.args[0].str()})"
                ". See to the address, and to TLS and SASL in the file of --kafka-settings."
            ) from None
        if problem := cluster.topics[name].error:
            raise ValueError(
                f"The topic {show(name)} cannot be used ({problem.str()}). Make it, or ask for "
                "access to it."
            )
        self._is_connected = True
        return cluster.cluster_id, sorted(cluster.topics[name].partitions)

    def _note(self, error: Any) -> None:
        if error.code() != self.library.KafkaError._ALL_BROKERS_DOWN:
            self._trouble = error.str()
        elif self._is_connected:
            warnings.warn("No broker answers. Kafka's client goes on trying.", stacklevel=1)


class TopicSource(JournalSource):
    """The messages of all partitions of a topic, from the offsets that the folder has reached.

    They pass through the journal, since partitions would not interleave the same way twice.

    Parameters
    ----------
    progress
        The job's, once it has taken all that the journal held.
    follow
        Whether to wait for more once every partition is at its end.
    is_next
        Whether a topic that is not the last run's is read from its start, and not refused.
    skip_unread
        Whether to go on from the oldest message if the next one has been deleted.

    """

    def __init__(
        self,
        topic: Topic,
        journal: Journal,
        progress: dict[str, Any],
        *,
        follow: bool,
        is_next: bool,
        skip_unread: bool,
    ) -> None:
        super().__init__(journal)
        self._topic, self._progress, self._follow = topic, progress, follow
        self._is_next, self._is_open = is_next, True
        settings = {"group.id": "streamshift", **topic.settings, **_READING}
        settings |= {"auto.offset.reset": "earliest"} if skip_unread else {}
        self._client = _Client(topic, "Consumer", settings)
        self._consumer = self._client.handle
        self._partitions: set[int] = set()
        self._unfinished: set[int] = set()
        self._place: dict[str, Any] = {}
        self._next_look = 0.0

    def __enter__(self) -> TopicSource:
        with contextlib.ExitStack() as stack:
            stack.callback(self._consumer.close)
            cluster, partitions = self._client.describe()
            self._place = {"cluster": cluster, "topic": self._topic.name, "offsets": {}}
            last = self._progress.get("kafka", self._place)
            if last | {"offsets": {}} == self._place:
                self._place = last
            elif not self._is_next:
                raise ValueError(
                    f"This state folder has read the topic {show(last['topic'])} of the cluster "
                    f"{show(last['cluster'])}. Give that one or, to read this one from its start "
                    "with the same models, add --next-file."
                )
            self._assign(partitions)
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def stop(self) -> None:
        self._is_open = False

    def acknowledge(self) -> None:
        """Tell a consumer group, if the settings name one, so that the usual tools show the lag."""
        offsets = self._progress.get("kafka", {}).get("offsets")
        if "group.id" in self._topic.settings and offsets:
            places = [self._at(int(partition), offset) for partition, offset in offsets.items()]
            with contextlib.suppress(self._client.library.KafkaException):
                self._consumer.commit(offsets=places, asynchronous=not self.has_ended)

    def _fill(self) -> bool:
        if self._is_open and not self._journal:
            if time.monotonic() > self._next_look:
                self._next_look = time.monotonic() + _PARTITION_SECONDS
                with contextlib.suppress(OSError):
                    self._assign(self._client.describe()[1])
            if (first := self._consumer.poll(PATIENCE)) is not None:
                self._append([first, *self._consumer.consume(_AHEAD, 0)])
            self._is_open = self._follow or bool(self._unfinished)
        return self._is_open

    def _append(self, messages: list[Any]) -> None:
        lines, offsets = [], dict(self._place["offsets"])
        for message in messages:
            if error := message.error():
                self._heed(error, message.partition())
            else:
                lines.append(as_one_line(message.value() or b""))
                offsets[str(message.partition())] = message.offset() + 1
        if lines:
            self._place = self._place | {"offsets": offsets}
            self._journal.append(Record(lines, progress={"kafka": self._place}))

    def _heed(self, error: Any, partition: int) -> None:
        codes, name = self._client.library.KafkaError, show(self._topic.name)
        if error.code() == codes._PARTITION_EOF:
            self._unfinished.discard(partition)
        elif error.code() == codes._AUTO_OFFSET_RESET:
            raise ValueError(
                f"Partition {partition} of {name} no longer has the next message that this state "
                "folder was to read. Add --skip-unread to go on from the oldest that is left."
            )
        else:
            raise OSError(
                f"The topic {name} cannot be read ({error.str()}). Nothing is lost: mend that, "
                "and run the same command again."
            )

    def _assign(self, partitions: list[int]) -> None:
        start, offsets = self._client.library.OFFSET_BEGINNING, self._place["offsets"]
        if new := set(partitions) - self._partitions:
            self._consumer.incremental_assign(
                [self._at(p, offsets.get(str(p), start)) for p in new]
            )
        self._partitions |= new
        self._unfinished |= new
        self._next_look = time.monotonic() + _PARTITION_SECONDS

    def _at(self, partition: int, offset: int) -> Any:
        return self._client.library.TopicPartition(self._topic.name, partition, offset)


class TopicOutput(Sink):
    """Sends each answer as a message under its key. A checkpoint waits until all have arrived."""

    def __init__(self, topic: Topic) -> None:
        self._name, self._failure = topic.name, None
        settings = {"partitioner": "murmur2_random", **topic.settings, **_WRITING}  # as Java's
        settings |= {"on_delivery": self._note, "delivery.report.only.error": True}
        self._client = _Client(topic, "Producer", settings)
        self._client.describe()

    def write(self, records: list[dict[str, Any]]) -> None:
        producer = self._client.handle
        for record, line in zip(records, to_lines(records).split(b"\n"), strict=False):
            key = "" if record["key"] is None else str(record["key"])
            try:
                try:
                    producer.produce(self._name, line, key)
                except BufferError:
                    self.sync()
                    producer.produce(self._name, line, key)
            except self._client.library.KafkaException as error:
                self._note(error.args[0], None)
        producer.poll(0)
        self._check()

    def sync(self) -> None:
        self._client.handle.flush()
        self._check()

    def _note(self, error: Any, _message: Any) -> None:
        self._failure = self._failure or error

    def _check(self) -> None:
        if self._failure:
            raise OSError(
                f"An answer did not reach the topic {show(self._name)} ({self._failure.str()}). "
                "Nothing is lost: mend that, and run the same command again."
            )


def _read_settings(path: Path) -> dict[str, str]:
    """Read lines such as `security.protocol=SASL_SSL`. An error shows none, as it may be secret."""
    settings = {}
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        if name and not name.startswith(("#", "!")):
            if not equals:
                raise ValueError(f"Line {number} of {show(str(path))} must be NAME=VALUE.")
            settings[name] = value
    return settings
