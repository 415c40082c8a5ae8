"""Measures the backlog, and ends the process when posts stop moving."""

import asyncio
import contextlib
import logging
from typing import NoReturn

from aiokafka.errors import KafkaError

from modstream.errors import ModstreamError
from modstream.service.parts import Parts
from modstream.service.pipeline import Pipeline
from modstream.stream.backlog import Backlog, measure_backlog
from modstream.stream.cluster import REQUEST_SECONDS, Cluster
from modstream.stream.source import Source, SourceObserver

log = logging.getLogger(__name__)

_WATCHDOG_SECONDS = 0.5


class Watch(SourceObserver):
    def __init__(self, parts: Parts, cluster: Cluster) -> None:
        self._health = parts.health
        self._metrics = parts.metrics
        self._cluster = cluster
        # An idle service's only sign of life is this measurement, so it must come well inside the stall timeout.
        self._interval = min(parts.config.metrics.lag_interval_seconds, parts.health.stall_timeout / 4)
        self._timeout = min(REQUEST_SECONDS, parts.health.stall_timeout / 2)  # so that a stall gets the right blame
        self._reassigned = asyncio.Event()

    def assigned(self, partitions: int) -> None:
        self._health.joined = True
        self._metrics.rebalances.inc()
        self._metrics.stream.assigned_partitions = partitions
        self._metrics.stream.backlog = Backlog()  # two members must not both report one partition
        self._reassigned.set()

    def committed(self, seconds: float) -> None:
        self._metrics.stages["commit"].observe(seconds)

    def commit_refused(self) -> None:
        self._metrics.commit_failures.inc()

    def expired(self, records: int) -> None:
        self._metrics.expired.inc(records)

    async def measure(self, source: Source) -> NoReturn:
        while True:
            self._reassigned.clear()
            try:
                async with asyncio.timeout(self._timeout):
                    await self._measure_once(source)
            except (KafkaError, TimeoutError) as error:
                if self._health.broker_up:
                    log.warning("The broker does not answer (%s). Posts wait in Kafka.", str(error) or "timed out")
                self._health.broker_up = False
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._interval):
                    await self._reassigned.wait()

    async def end_a_stall(self, source: Source, pipeline: Pipeline) -> NoReturn:
        """aiokafka retries without end, and a thread cannot be stopped. Exiting lets another member take over."""
        while not self._health.why_unhealthy():
            await asyncio.sleep(_WATCHDOG_SECONDS)
            self._update_oldest(source)
        if pipeline.obstacle:
            cause = pipeline.obstacle
        elif not self._health.broker_up:
            cause = "The broker does not answer."
        elif source.partitions is None:
            cause = f"The group {source.group} has not finished rebalancing."
        elif source.offsets.drained.is_set():
            cause = "Records are waiting, and the broker does not hand them over."
        else:
            cause = "The broker has not acknowledged the verdicts."
        raise ModstreamError(f"No progress for {self._health.stall_timeout:g} s (kafka.stall_timeout_seconds). {cause}")

    async def _measure_once(self, source: Source) -> None:
        partitions = source.partitions
        backlog = await measure_backlog(self._cluster, source, partitions or frozenset())
        if not self._health.broker_up:
            log.info("The broker answers again.")
        self._health.broker_up = True
        if partitions is not None and partitions is source.partitions:
            self._metrics.stream.backlog = backlog
            self._update_oldest(source)
            if not any(backlog.lag.values()) and source.offsets.drained.is_set():
                self._health.note_progress()

    def _update_oldest(self, source: Source) -> None:
        self._metrics.stream.waiting_since = self._metrics.stream.backlog.waiting_since(source.offsets)
