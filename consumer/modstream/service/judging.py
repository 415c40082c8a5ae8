"""The chunks that are in the model. Each has a thread, and waits only for earlier chunks of its own partitions."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

from modstream.events import RegistryUnavailable
from modstream.inference.job import Abandoned, Job, Line
from modstream.service.components import Components
from modstream.service.judge import Judgement
from modstream.stream.offsets import Chunk

log = logging.getLogger(__name__)

_THREADS = 8  # more than there are turns at once
_JUDGED_AND_UNSENT = 4
_LONGEST_REGISTRY_PAUSE = 5.0


@dataclass
class _Work:
    chunk: Chunk
    job: Job
    obstacle: str | None = None  # None while it waits for another chunk, or for the broker
    passed_on: asyncio.Event = field(default_factory=asyncio.Event)


class Judging:
    def __init__(self, components: Components) -> None:
        self._components = components
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="judge")
        self._line = Line()
        self._work: dict[asyncio.Task[None], _Work] = {}
        self._judged: asyncio.Queue[tuple[Chunk, Judgement]] = asyncio.Queue(_JUDGED_AND_UNSENT)
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()

    def start(self, chunk: Chunk, ending: Callable[[], None], ended: Callable[[float], None]) -> None:
        """`ending` may be called as its last batch starts. `ended` gets the seconds taken, or 0 if it was abandoned."""
        partitions = frozenset(chunk.next_offsets)
        earlier = [each for each in self._work.values() if not partitions.isdisjoint(each.chunk.next_offsets)]
        on_ending = partial(_call_from_a_thread, asyncio.get_running_loop(), ending)
        work = _Work(chunk, Job(partitions, chunk.abandoned, self._line, on_ending))
        task = asyncio.create_task(self._see_through(work, earlier, ended))
        self._work[task] = work
        task.add_done_callback(self._work.pop)

    async def finished(self) -> list[tuple[Chunk, Judgement]]:
        """All that are ready, and at least one. Each partition's come in order."""
        first = await self._judged.get()
        return [first, *(self._judged.get_nowait() for _ in range(self._judged.qsize()))]

    async def raise_any_failure(self) -> NoReturn:
        raise await self._failures.get()

    def longest_wait(self) -> tuple[float, str | None]:
        """The most seconds for which a chunk has not moved, and why. Other partitions may be moving meanwhile."""
        # An owner's chunks share a queue in the classifier, so one that waits behind another is not stuck.
        jobs = sorted((work.job for work in self._work.values()), key=lambda job: job.progressed_at)
        moved_at, now = {job.owner: job.progressed_at for job in jobs}, time.monotonic()
        waits = [(now - moved_at[work.job.owner], work.obstacle) for work in self._work.values() if work.obstacle]
        return max(waits, default=(0, None))

    def cancel(self) -> None:
        for task in self._work:
            task.cancel()

    async def _see_through(self, work: _Work, earlier: list[_Work], ended: Callable[[float], None]) -> None:
        seconds, judging = 0.0, self._submit(work)
        try:
            while earlier:  # popped, or each chunk would keep all those before it in memory
                await earlier.pop().passed_on.wait()
            judgement = await self._result(work, judging)
            work.obstacle, seconds = None, judgement.seconds
            await self._judged.put((work.chunk, judgement))
        except Abandoned:
            pass
        except Exception as error:
            self._failures.put_nowait(error)
            return  # and no later chunk of its partitions is passed on
        finally:
            judging.cancel()
        work.passed_on.set()
        ended(seconds)

    def _submit(self, work: _Work) -> asyncio.Future[Judgement]:
        engine = self._components.engine.current  # read once, so a reload falls between chunks
        judge = self._components.judge.judge
        return asyncio.wrap_future(self._threads.submit(work.job.run, judge, work.chunk.records, engine))

    async def _result(self, work: _Work, judging: asyncio.Future[Judgement]) -> Judgement:
        work.job.progressed_at, work.obstacle, pause = time.monotonic(), "The model has not answered.", 0.25
        while True:
            try:
                return await judging
            except RegistryUnavailable as error:  # the records may be fine, so they wait
                work.obstacle = str(error)
                self._components.metrics.registry_retries.inc()
                log.warning("%s Trying again in %g s.", error, pause)
            await asyncio.sleep(pause)
            if work.chunk.abandoned.is_set():
                raise Abandoned
            judging, pause = self._submit(work), min(2 * pause, _LONGEST_REGISTRY_PAUSE)


def _call_from_a_thread(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with suppress(RuntimeError):  # a batch may outlast the loop
        loop.call_soon_threadsafe(callback)
