"""Writes outputs, and says when the broker has them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

from aiokafka import AIOKafkaProducer, errors
from aiokafka.partitioner import murmur2

from modstream.config.kafka import KafkaSettings
from modstream.errors import ModstreamError
from modstream.stream.cluster import closed
from modstream.stream.records import Output
from modstream.stream.security import client_options

Receipts: TypeAlias = list[tuple[str, asyncio.Future[Any]]]  # a topic, and the fate of one batch sent to it

_REMEDIES = {
    errors.MessageSizeTooLargeError: "Raise the topic's max.message.bytes, or lower kafka.max_dead_letter_bytes.",
    errors.TopicAuthorizationFailedError: "Grant Write on the topic.",
}


class Sink:
    """After one failed batch aiokafka's sequence numbers have a gap for good, so a failure ends the process."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._producer = AIOKafkaProducer(
            **client_options(settings),
            enable_idempotence=True,  # with it, every in-sync replica acknowledges and retries keep their order
            compression_type=None if settings.compression == "none" else settings.compression,
            max_batch_size=128 * 2**10,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await closed(self._producer.stop())

    async def send(self, outputs: Iterable[Output]) -> Receipts:
        """Queues the outputs in order. Whole batches cost a fraction of what a call for each record does."""
        counts: dict[str, int] = {}
        grouped: dict[tuple[str, int], list[Output]] = defaultdict(list)
        for output in outputs:
            if output.topic not in counts:
                counts[output.topic] = await self._partition_count(output.topic)
            # The Java client's partitioner, so that a verdict topic can be joined with others keyed by post id.
            grouped[output.topic, (murmur2(output.key) & 0x7FFFFFFF) % counts[output.topic]].append(output)
        receipts = []
        for (topic, partition), group in grouped.items():
            receipts += [(topic, await self._queue(batch, topic, partition)) for batch in self._batches(group)]
        return receipts

    @staticmethod
    async def acknowledged(receipts: Receipts) -> None:
        """Looks at each result, which aiokafka's `flush` does not."""
        for topic, receipt in receipts:
            try:
                await asyncio.shield(receipt)
            except errors.KafkaError as error:
                raise _refused(topic, error) from None

    def _batches(self, outputs: list[Output]) -> list[Any]:
        batches = [self._producer.create_batch()]
        for _, key, value, headers in outputs:
            # A full batch returns None. An empty one takes a record of any size.
            while batches[-1].append(timestamp=None, key=key, value=value, headers=headers) is None:
                batches.append(self._producer.create_batch())
        return batches

    async def _partition_count(self, topic: str) -> int:
        try:
            return len(await self._producer.partitions_for(topic))
        except errors.KafkaError as error:
            raise _refused(topic, error) from None

    async def _queue(self, batch: Any, topic: str, partition: int) -> asyncio.Future[Any]:
        while True:
            try:
                receipt: asyncio.Future[Any] = await self._producer.send_batch(batch, topic, partition=partition)
                return receipt
            except errors.KafkaTimeoutError:
                continue  # nothing was queued; the caller's deadline decides how long an outage may last
            except errors.KafkaError as error:
                raise _refused(topic, error) from None


def _refused(topic: str, error: Exception) -> ModstreamError:
    return ModstreamError(
        f"The broker did not take a record for {topic}: {type(error).__name__}. "
        f"{_REMEDIES.get(type(error), 'Check the topic and its brokers.')} Those posts were not committed."
    )
