"""Writes and reads topics through librdkafka, so that the service is checked by a client other than its own."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, Message, Producer, TopicPartition

from tools.kafka_broker import create_topic

PATIENCE = 120  # seconds; reached only when something is wrong
Found = TypeVar("Found")


def wait_until(condition: Callable[[], Found | None], what: str, timeout: float = PATIENCE) -> Found:
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(0.05)
    return found


@dataclass(frozen=True)
class Record:
    """For when a record needs more than a value. A value that is not bytes or None is sent as JSON."""

    value: Any
    key: bytes | None = None
    headers: list[tuple[str, str | bytes | None]] | None = None
    partition: int = -1
    timestamp: int = 0  # milliseconds; 0 is now


@dataclass(frozen=True)
class Cluster:
    bootstrap_servers: str

    def create_topic(self, name: str, partitions: int = 1, config: Mapping[str, str] | None = None) -> str:
        create_topic(self.bootstrap_servers, name, partitions, config)
        return name

    def producer(self, settings: Mapping[str, Any] | None = None) -> Producer:
        spread = {"enable.idempotence": True, "sticky.partitioning.linger.ms": 0}
        return Producer({**self._client_settings(), **spread, **(settings or {})})

    def produce(self, topic: str, records: Iterable[Any], settings: Mapping[str, Any] | None = None) -> None:
        """Sends each `Record`, or bare value, and returns once the broker has them all."""
        producer = self.producer(settings)
        failures: list[KafkaError] = []

        def delivered(error: KafkaError | None, _: Message) -> None:
            if error:
                failures.append(error)

        for count, item in enumerate(records, 1):
            record = item if isinstance(item, Record) else Record(item)
            value = record.value if isinstance(record.value, bytes | None) else json.dumps(record.value).encode()
            producer.produce(
                topic,
                value,
                record.key,
                partition=record.partition,
                on_delivery=delivered,
                timestamp=record.timestamp,
                headers=record.headers or [],
            )
            if count % 50_000 == 0:  # the client's queue holds 100,000
                producer.flush(PATIENCE)
        if producer.flush(PATIENCE) or failures:
            raise RuntimeError(f"Not every record reached {topic}: {failures[:1]}")

    def messages(self, topic: str, at_least: int = 0) -> Iterator[Message]:
        """Everything in the topic, once it holds `at_least` records."""
        with closing(self._consumer()) as consumer:
            wait_until(lambda: self._size(consumer, topic) >= at_least, f"{at_least} records in {topic}")
            unfinished = set(self._partitions(consumer, topic))
            consumer.assign([TopicPartition(topic, partition, -2) for partition in unfinished])
            while unfinished:
                if (message := consumer.poll(PATIENCE)) is None:
                    raise TimeoutError(f"Could not read {topic} to its end.")
                if not (error := message.error()):
                    yield message
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished -= {message.partition()}

    def read(self, topic: str, at_least: int = 0) -> list[Any]:
        """The topic's values, parsed as JSON."""
        return [json.loads(message.value() or b"null") for message in self.messages(topic, at_least)]

    def size(self, topic: str) -> int:
        with closing(self._consumer()) as consumer:
            return self._size(consumer, topic)

    def committed(self, group: str, topic: str) -> int:
        """The sum of the group's committed offsets."""
        with closing(self._consumer(group)) as consumer:
            partitions = [TopicPartition(topic, partition) for partition in self._partitions(consumer, topic)]
            return sum(max(0, found.offset) for found in consumer.committed(partitions, PATIENCE))

    def _client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.bootstrap_servers, "log_level": 0, "reconnect.backoff.max.ms": 500}

    def _consumer(self, group: str = "unused") -> Consumer:
        reading = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 20}
        return Consumer({**self._client_settings(), **reading, "group.id": group, "fetch.queue.backoff.ms": 20})

    def _partitions(self, consumer: Consumer, topic: str) -> list[int]:
        return list(consumer.list_topics(topic, PATIENCE).topics[topic].partitions)

    def _size(self, consumer: Consumer, topic: str) -> int:
        partitions = [TopicPartition(topic, partition) for partition in self._partitions(consumer, topic)]
        return sum(consumer.get_watermark_offsets(partition, PATIENCE)[1] for partition in partitions)
