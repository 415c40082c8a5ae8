"""The member of the consumer group: it hands out chunks, and commits those that were delivered."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Collection, Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, errors

from modstream.errors import ModstreamError
from modstream.stream.cluster import Cluster, closed
from modstream.stream.offsets import Chunk, Offsets
from modstream.stream.positions import after_out_of_range, first_positions
from modstream.stream.records import Partition, partition_name
from modstream.stream.security import client_options
from modstream.stream.waiting import Waiting

log = logging.getLogger(__name__)

_BITE = 8  # records taken at a time, so that a limit on bytes holds even for highly compressed batches
_WAIT_SECONDS = 0.25
_FETCH_SECONDS = 0.012  # for a nearby broker to answer, on a busy machine
_POSITION_SECONDS = 1
_GRACE_SECONDS = 2  # in a drain, for the chunks in the model: enough for ordinary ones
_NEVER_MS = 2**31 - 1


class SourceObserver:
    def assigned(self, partitions: int) -> None:
        """A rebalance ended."""

    def committed(self, seconds: float) -> None:
        """The broker took a commit."""

    def commit_refused(self) -> None:
        """The group had moved on, so another member repeats those records."""

    def expired(self, records: int) -> None:
        """Retention deleted records that the group had not read."""


class KafkaSource(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, cluster: Cluster, group: str, observer: SourceObserver) -> None:
        settings = cluster.settings
        self.group = group
        self.offsets = Offsets()
        self.partitions: frozenset[Partition] | None = None  # None during a rebalance
        self.waiting: dict[Partition, Waiting] = {}  # longest-waiting first
        self._topics: frozenset[str] = frozenset()
        self._woken = asyncio.Event()
        self._cluster = cluster
        self._observer = observer
        self._drain_seconds = settings.drain_timeout_seconds
        self._commit_lock = asyncio.Lock()
        self._commit_deadline: asyncio.Timeout | None = None
        self._positions_due = 0.0
        self._consumer = AIOKafkaConsumer(
            **client_options(settings),
            group_id=group,
            client_rack=settings.client_rack,
            isolation_level=settings.isolation_level,
            enable_auto_commit=False,
            auto_offset_reset="none",  # a reset is ours to make, and to report
            max_partition_fetch_bytes=settings.max_partition_fetch_bytes,
            fetch_max_bytes=16 * 2**20,
            # A busy partition cannot be fetched again while a wait for the idle ones is pending on its broker.
            fetch_max_wait_ms=50,
            session_timeout_ms=int(settings.session_timeout_seconds * 1000),
            heartbeat_interval_ms=int(min(1, settings.session_timeout_seconds / 5) * 1000),
            rebalance_timeout_ms=int((self._drain_seconds + 5) * 1000),
            request_timeout_ms=int((self._drain_seconds + 15) * 1000),  # a join may last the whole rebalance
            max_poll_interval_ms=_NEVER_MS,  # one error from getmany disables aiokafka's check; the service has its own
        )

    async def start(self, topics: Collection[str]) -> None:
        self._topics = frozenset(topics)
        await self._consumer.start()
        self._consumer.subscribe(list(topics), listener=self)

    async def stop(self) -> None:
        """Leaves the group and commits nothing."""
        self.offsets.forget()
        await closed(self._consumer.stop())

    async def look_ahead(self, size: int) -> None:
        """Adds what has arrived to `waiting`, until each partition has over `size` bytes there."""
        await self._top_up(dict.fromkeys(self._consumer.assignment(), size))
        if time.monotonic() >= self._positions_due:
            await self._note_moved_positions()

    async def wait(self, size: int) -> None:
        """For a record of a partition with up to `size` bytes waiting, for `wake`, or for a moment."""
        assigned = self._consumer.assignment()
        short = self._short_of(dict.fromkeys(assigned, size))
        tasks: list[asyncio.Task[object]] = [asyncio.create_task(self._woken.wait())]
        if short or not assigned:  # with nothing assigned, only this call brings the group's errors
            tasks.append(asyncio.create_task(self._bite(short, _WAIT_SECONDS)))
        try:
            # Longer than the fetch's own wait: aiokafka keeps a cancelled fetch's waiter until a record comes.
            await asyncio.wait(tasks, timeout=2 * _WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            done = [task for task in tasks if not task.cancel()]  # one that still waits has taken nothing
        self._woken.clear()
        for task in done:
            await self._recovering(task)

    async def rest(self, seconds: float, size: int) -> None:
        """Until `wake`, or for so long. Meanwhile it takes no record, so aiokafka starts no further fetch."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        self._woken.clear()
        # aiokafka holds only the first records of the rest. Once they are taken, it fetches those that came since.
        sizes = dict.fromkeys(self._consumer.assignment(), size)
        if await self._top_up(sizes) and (short := self._short_of(sizes)):
            await self._recovering(self._bite(short, _FETCH_SECONDS))

    def wake(self) -> None:
        self._woken.set()

    async def take(self, sizes: Mapping[Partition, int]) -> Chunk:
        """Up to so many bytes of each partition, and at least one record. It never waits for more to arrive."""
        await self._top_up(sizes)
        records, next_offsets = [], {}
        for partition in [partition for partition in sizes if partition in self.waiting]:
            waiting = self.waiting[partition]
            records += waiting.take(sizes[partition])
            next_offsets[partition] = waiting.next_offset
            if not waiting.records:
                del self.waiting[partition]
        return self.offsets.open(records, next_offsets)

    async def commit(self) -> None:
        async with self._commit_lock:
            while due := self.offsets.due():
                try:
                    async with asyncio.timeout(None) as self._commit_deadline:
                        await self._commit(due)
                    break
                except TimeoutError:
                    continue  # a topic was deleted, and aiokafka would have retried until it came back
                finally:
                    self._commit_deadline = None

    async def drain(self) -> bool:
        """Commits what was sent, once it is delivered. False if the deadline passed first."""
        self.waiting.clear()
        try:
            async with asyncio.timeout(self._drain_seconds):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.offsets.drained.wait(), min(_GRACE_SECONDS, self._drain_seconds / 2))
                self.offsets.abandon_the_unsent()
                await self.offsets.drained.wait()
                await self.commit()
        except TimeoutError:
            return False
        return True

    def note_partitions(self, found: Mapping[str, Collection[Partition]]) -> None:
        """The input topics as the broker has them now."""
        missing = self._topics - found.keys()
        if missing - self.offsets.missing_topics and self._commit_deadline and not self._commit_deadline.expired():
            self._commit_deadline.reschedule(0)
        self.offsets.missing_topics = missing
        if any(len(self._consumer.partitions_for_topic(topic) or ()) != len(found[topic]) for topic in found):
            self._consumer._client.force_metadata_update()  # no public call does it; the group then rebalances

    async def on_partitions_revoked(self, revoked: Collection[Partition]) -> None:
        self.partitions = None
        try:
            if not await self.drain():
                log.warning("Work in flight outlasted kafka.drain_timeout_seconds; the next owner will repeat it.")
        finally:
            self.offsets.forget()

    def on_partitions_assigned(self, assigned: Collection[Partition]) -> None:
        self.partitions = frozenset(assigned)
        self._observer.assigned(len(assigned))
        self.wake()
        names = ", ".join(map(partition_name, sorted(assigned)))
        exist = any(map(self._consumer.partitions_for_topic, self._topics))
        reason = "there are more members than partitions" if exist else "no input topic exists"
        log.info("Reading %s in the group %s.", names or f"nothing ({reason})", self.group)

    def _short_of(self, sizes: Mapping[Partition, int]) -> list[Partition]:
        return [each for each in sizes if each not in self.waiting or not self.waiting[each].exceeds(sizes[each])]

    async def _top_up(self, sizes: Mapping[Partition, int]) -> bool:
        """Whether any record had arrived."""
        found = False
        while (short := self._short_of(sizes)) and await self._recovering(self._bite(short)):
            found = True
        return found

    async def _bite(self, partitions: Collection[Partition], seconds: float = 0) -> bool:
        """It does not yield between taking records and storing them, so no rebalance can come between the two."""
        bite = await self._consumer.getmany(*partitions, timeout_ms=seconds * 1000, max_records=_BITE)
        for partition, records in bite.items():
            self.waiting.setdefault(partition, Waiting()).add(records)
        return bool(bite)

    async def _recovering(self, biting: Awaitable[object]) -> bool:
        try:
            return bool(await biting)
        except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError) as error:
            await self._reposition(error)
            return False
        except (errors.CorruptRecordException, UnicodeDecodeError):
            # aiokafka has dropped the batch's earlier records and cannot reach its later ones: no going on.
            raise ModstreamError(
                "A batch of records cannot be parsed: it is corrupt, or a header's name is not UTF-8. "
                "docs/reference/failures.md says how to find it and step over it."
            ) from None

    async def _commit(self, due: dict[Partition, int]) -> None:
        assignment, started = self.offsets.assignment, time.perf_counter()
        try:
            await self._consumer.commit(due)
        except (errors.CommitFailedError, errors.IllegalStateError):
            log.warning("The group rebalanced before a commit, so some posts may get their verdict twice.")
            self._observer.commit_refused()
            return
        self.offsets.mark_committed(due, assignment)
        self._observer.committed(time.perf_counter() - started)

    async def _note_moved_positions(self) -> None:
        """Transaction markers and aborted records take up offsets too. Left uncommitted, they would look like lag."""
        self._positions_due = time.monotonic() + _POSITION_SECONDS
        for partition in (self.partitions or frozenset()) - self.waiting.keys():
            # A partition with a high-water mark has a position, so `position` answers without yielding.
            if self._consumer.highwater(partition) is not None:
                position = await self._consumer.position(partition)
                if self.offsets.fetched.get(partition) != position:
                    self.waiting[partition] = Waiting(position)

    async def _reposition(self, error: Exception) -> None:
        assignment = self.offsets.assignment
        unread = (self.partitions or frozenset()) - self.offsets.fetched.keys() - self.waiting.keys()
        try:
            if isinstance(error, errors.OffsetOutOfRangeError):
                lost, targets = error.args[0], await after_out_of_range(self._cluster, error.args[0])
            else:
                lost, targets = {}, await first_positions(self._cluster, self.group, unread)
        except errors.KafkaTimeoutError:
            return  # the error comes again
        if assignment != self.offsets.assignment:
            return
        for partition, offset in targets.items():
            self._consumer.seek(partition, offset)
        for partition, offset in lost.items():
            name, start = partition_name(partition), targets[partition]
            if offset < start:
                log.error(
                    "%s: %d records were deleted before they were read, and get no verdict.", name, start - offset
                )
                self._observer.expired(start - offset)
            elif offset > start:
                log.error("%s: offset %d is past the end of the log, so it is read from its start.", name, offset)
