"""librdkafka's mock broker, and the platform's side of it: posts go in and verdicts come out."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, Producer, TopicPartition

from modstream.config.root import Route
from modstream.errors import ModstreamError, UserError
from modstream.files import FilePost

LARGEST_RECORD = 64 * 2**20
# The mock keeps 5 MiB of a partition and silently drops the rest, so only this much is ever without a verdict.
_WINDOW_BYTES = 2**20
_WINDOW_POSTS = 2000
_QUIET = {"log_level": 0}


class DemoBroker:
    def __init__(self) -> None:
        self._producer = Producer({"test.mock.num.brokers": 1, "message.max.bytes": LARGEST_RECORD, **_QUIET})
        (broker,) = self._producer.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        self._waiting: deque[tuple[FilePost, int]] = deque()  # with its record's size
        self._waiting_bytes = 0

    def create_topics(self, route: Route) -> None:
        for topic in route.topics:
            self._producer.list_topics(topic, timeout=30)  # the mock creates whatever it is asked about

    def exchange(
        self,
        route: Route,
        wait_for_the_service: Callable[[], None],
        posts: Iterator[FilePost],
        show: Callable[[FilePost, dict[str, Any]], None],
        abandoned: threading.Event,
    ) -> None:
        """Shows each post with its verdict, in order. Posts before a bad row get theirs before the error is raised."""
        consumer = self._verdict_consumer(route.verdicts)
        verdicts: dict[int, dict[str, Any]] = {}  # by the post's offset
        shown, more, bad_row = 0, True, None
        try:
            wait_for_the_service()  # the consumer connects meanwhile
            while (more or self._waiting) and not abandoned.is_set():
                try:
                    more = more and self._top_up(route.inputs[0], posts)
                except UserError as error:
                    more, bad_row = False, error
                self._producer.poll(0)
                for message in consumer.consume(_WINDOW_POSTS, timeout=0.01):
                    if not message.error():
                        verdict = orjson.loads(message.value() or b"")
                        verdicts[verdict["source"]["offset"]] = verdict
                while shown in verdicts:
                    post, size = self._waiting.popleft()
                    self._waiting_bytes -= size
                    show(post, verdicts.pop(shown))
                    shown += 1
        finally:
            consumer.close()
        if bad_row:
            raise bad_row

    def _top_up(self, topic: str, posts: Iterator[FilePost]) -> bool:
        """False once the posts have run out. It waits for room, since the mock hands over one batch for each fetch."""
        if len(self._waiting) > _WINDOW_POSTS / 2 or self._waiting_bytes > _WINDOW_BYTES / 2:
            return True
        for post in posts:
            value = json.dumps({"id": str(post.row), "text": post.text}).encode()
            if len(value) > LARGEST_RECORD - 1024:
                raise UserError(f"Row {post.row} is larger than the demo's limit of {LARGEST_RECORD // 2**20} MiB.")
            self._producer.produce(topic, value, partition=0, on_delivery=_raise_if_refused)
            self._waiting.append((post, len(value)))
            self._waiting_bytes += len(value)
            if len(self._waiting) >= _WINDOW_POSTS or self._waiting_bytes >= _WINDOW_BYTES:
                return True
        return False

    def _verdict_consumer(self, topic: str) -> Consumer:
        settings = {"bootstrap.servers": self.address, "group.id": "demo-reader", "enable.auto.commit": False}
        consumer = Consumer({**settings, "fetch.wait.max.ms": 10, **_QUIET})
        partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in partitions])
        return consumer


def _raise_if_refused(error: KafkaError | None, _: Message) -> None:
    if error:
        raise ModstreamError(f"The demo's broker refused a post: {error.str()}.")
