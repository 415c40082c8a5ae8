"""Shares the model among requests.

There is no timer: a batch is whatever is waiting when a thread comes free, so a lone request starts at once and a
crowd gets full batches. Requests go to lanes by their cost, each with its own threads and its own bound, so costly ones
neither delay cheap ones nor take their places in the queue.
"""

import asyncio
import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from modstream.api.refusal import Refusal
from modstream.inference.job import Job

Result = TypeVar("Result")

# A cost is about a byte of text.
SHORT, MEDIUM = 2_000, 24_000
_BATCH_COST = 16_000
_COST_OF_ANY_TEXT = 16


def size(text: str) -> int:
    """In UTF-8 bytes, which follow the model's work better than characters do: an emoji is several tokens."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


@dataclass(eq=False)
class _Job:
    work: Callable[[Sequence[str]], Sequence[Any]]
    texts: Sequence[str]
    costs: Sequence[int]
    done: asyncio.Future[None]
    results: dict[int, Any] = field(default_factory=dict)
    taken: int = 0


class Lane:
    """Fair queueing: each request has an equal share of the lane, so one with many texts does not block the next."""

    def __init__(self, name: str, most_cost: float, capacity: int, threads: int) -> None:
        self.name = name
        self.most_cost = most_cost
        self.capacity = max(1, capacity)
        self.requests = 0
        self._idle_threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=f"api-{name}")
        self._waiting: list[tuple[int, int, _Job]] = []  # a heap, by when each job's next text is due
        self._clock = 0  # in cost served to each job
        self._arrivals = itertools.count()

    async def run(self, job: _Job) -> None:
        if self.requests >= self.capacity:
            message = f"The queue of {self.name} requests is full, at {self.capacity} (api.queue_size). Try again."
            raise Refusal(429, "overloaded", message)
        self.requests += 1
        heapq.heappush(self._waiting, (self._clock + job.costs[0], next(self._arrivals), job))
        asyncio.get_running_loop().call_soon(self._start_batches)  # after the others that arrived in this turn
        try:
            await job.done
        finally:
            self.requests -= 1
            if job.taken < len(job.texts):  # it was given up, and the rest need not be scored
                self._waiting = [entry for entry in self._waiting if entry[2] is not job]
                heapq.heapify(self._waiting)

    def _start_batches(self) -> None:
        while self._idle_threads and self._waiting:
            self._start(self._next_batch())

    def _start(self, batch: list[tuple[_Job, int]]) -> None:
        self._idle_threads -= 1
        first, call = batch[0][0], Job()
        if all(job is first for job, _ in batch):  # so a long text stops taking the model when its request gives up
            first.done.add_done_callback(lambda _: call.abandoned.set())
        texts = [job.texts[index] for job, index in batch]
        running = asyncio.get_running_loop().run_in_executor(self._pool, call.run, first.work, texts)
        running.add_done_callback(partial(self._finish, batch))

    def _next_batch(self) -> list[tuple[_Job, int]]:
        batch: list[tuple[_Job, int]] = []
        room = _BATCH_COST
        while self._waiting:
            due, arrival, job = self._waiting[0]
            room -= job.costs[job.taken]
            if batch and (room < 0 or job.work != batch[0][0].work):
                break
            self._clock = due
            batch.append((job, job.taken))
            job.taken += 1
            if job.taken < len(job.texts):
                heapq.heapreplace(self._waiting, (due + job.costs[job.taken], arrival, job))
            else:
                heapq.heappop(self._waiting)
        return batch

    def _finish(self, batch: list[tuple[_Job, int]], running: asyncio.Future[Sequence[Any]]) -> None:
        self._idle_threads += 1
        self._start_batches()
        error = running.exception()
        for place, (job, index) in enumerate(batch):
            if job.done.done():
                continue
            if error:
                job.done.set_exception(error)
                continue
            job.results[index] = running.result()[place]
            if len(job.results) == len(job.texts):
                job.done.set_result(None)


class Batcher:
    """For use on one event loop."""

    def __init__(self, queue_size: int, timeout: float) -> None:
        self._timeout = timeout
        # With two threads, one batch is normalised while another is in the graph.
        self.lanes = (
            Lane("short", SHORT, queue_size, threads=2),
            Lane("medium", MEDIUM, queue_size // 4, threads=1),
            Lane("long", math.inf, queue_size // 16, threads=1),
        )

    @property
    def idle(self) -> bool:
        return not any(lane.requests for lane in self.lanes)

    async def run(
        self, work: Callable[[Sequence[str]], Sequence[Result]], texts: Sequence[str], cost: Callable[[str], int] = size
    ) -> list[Result]:
        """`work(texts)`, off the loop. Requests whose `work` is equal share calls of it."""
        if not texts:
            return []
        costs = [cost(text) + _COST_OF_ANY_TEXT for text in texts]
        job, total = _Job(work, texts, costs, asyncio.get_running_loop().create_future()), sum(costs)
        try:
            async with asyncio.timeout(self._timeout):
                await next(lane for lane in self.lanes if total <= lane.most_cost).run(job)
        except TimeoutError:
            limit = f"{self._timeout:g} s (api.timeout_seconds)"
            if not job.taken:
                raise Refusal(429, "overloaded", f"The request waited {limit} for the model. Try again.") from None
            raise Refusal(503, "timeout", f"The texts were not scored within {limit}. Send less at once.") from None
        return [job.results[index] for index in range(len(texts))]
