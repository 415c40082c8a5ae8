"""The service's life: connect, run every task until asked to stop, then drain."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field
from typing import Any

from modstream.errors import ModstreamError
from modstream.service.feedback import FeedbackFollower
from modstream.service.parts import Parts
from modstream.service.pipeline import Pipeline
from modstream.service.reload import keep_policy_fresh
from modstream.service.watch import Watch
from modstream.stream.cluster import Cluster
from modstream.stream.sink import Sink
from modstream.stream.source import Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Controls:
    started: asyncio.Event = field(default_factory=asyncio.Event)  # set by the service, before it fetches anything
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    reload: asyncio.Event = field(default_factory=asyncio.Event)


async def serve(parts: Parts, controls: Controls) -> None:
    """Returns once all that it fetched is delivered and committed. The first failure is raised, with no commit."""
    settings, route = parts.config.kafka, parts.config.route
    async with Cluster.connect(settings) as cluster, contextlib.AsyncExitStack() as cleanup:
        await cluster.require_topics(route.topics)
        watch = Watch(parts, cluster)
        source, sink = Source(cluster, route.group, watch), Sink(settings)
        cleanup.push_async_callback(_close, source, sink)
        async with asyncio.timeout(settings.stall_timeout_seconds):
            await sink.start()
            await source.start(route.inputs)
        parts.health.start()
        controls.started.set()

        pipeline = Pipeline(parts, source, sink)
        fetching = asyncio.create_task(pipeline.fetch())
        jobs = [pipeline.send(), pipeline.settle(), pipeline.commit(), keep_policy_fresh(parts, controls.reload)]
        jobs += [watch.measure(source), watch.end_a_stall(source, pipeline)]
        if route.feedback:
            jobs.append(FeedbackFollower(parts, cluster, route.feedback).follow())
        tasks = [fetching, *map(asyncio.create_task, jobs)]
        stopping = asyncio.create_task(_drain_when_asked(parts, controls, source, fetching))
        try:
            await _first_failure(tasks, until=stopping)
        finally:
            for task in (*tasks, stopping):
                task.cancel()


async def _drain_when_asked(parts: Parts, controls: Controls, source: Source, fetching: asyncio.Task[Any]) -> None:
    await controls.stop.wait()
    log.info("Stopping: delivering and committing the posts in flight.")
    parts.health.stopping = True
    fetching.cancel()
    if not await source.drain():
        limit = parts.config.kafka.drain_timeout_seconds
        raise ModstreamError(
            f"The posts in flight were not committed within {limit:g} s (kafka.drain_timeout_seconds)."
        )


async def _first_failure(tasks: list[asyncio.Task[Any]], until: asyncio.Task[None]) -> None:
    """Unlike a TaskGroup, it does not wait for the other tasks to end, which a hung one never would."""
    pending = {*tasks, until}
    while until in pending:
        done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            if not task.cancelled():
                task.result()


async def _close(source: Source, sink: Sink) -> None:
    await asyncio.gather(source.stop(), sink.stop())
