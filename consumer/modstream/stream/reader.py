"""Reads a topic, and sets a group's offsets, without joining a group."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping

from aiokafka import AIOKafkaConsumer, errors

from modstream.config.kafka import KafkaSettings
from modstream.errors import UserError
from modstream.stream.cluster import closed
from modstream.stream.records import Partition, Record
from modstream.stream.security import client_options


class Reader:
    def __init__(self, settings: KafkaSettings, group: str | None) -> None:
        self._group = group
        self._timeout = settings.stall_timeout_seconds
        self._consumer = AIOKafkaConsumer(
            **client_options(settings),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level=settings.isolation_level,
            max_partition_fetch_bytes=settings.max_partition_fetch_bytes,
        )

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls, settings: KafkaSettings, starts: Mapping[Partition, int], group: str | None = None
    ) -> AsyncIterator["Reader"]:
        reader = cls(settings, group)
        try:
            await reader._consumer.start()
            reader._consumer.assign(list(starts))
            for partition, offset in starts.items():
                reader._consumer.seek(partition, offset)
            yield reader
        finally:
            await closed(reader._consumer.stop())

    async def read(self, limit: int) -> list[Record]:
        """Up to `limit` records; none if a second passes without any."""
        fetched = await self._consumer.getmany(timeout_ms=1000, max_records=limit)
        return [record for records in fetched.values() for record in records]

    async def positions(self) -> dict[Partition, int]:
        async with asyncio.timeout(self._timeout):
            return {partition: await self._consumer.position(partition) for partition in self._consumer.assignment()}

    async def commit(self, offsets: Mapping[Partition, int]) -> None:
        """The broker takes an outsider's commit only while the group has no members."""
        try:
            async with asyncio.timeout(self._timeout):
                await self._consumer.commit(dict(offsets))
        except errors.CommitFailedError:
            raise UserError(f"The group {self._group} has a running member. Stop it, and try again.") from None
