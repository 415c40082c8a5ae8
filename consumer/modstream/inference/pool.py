"""Shares the classifier's threads among its callers, a batch at a time."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from modstream.inference.job import Job, current_job

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Call:
    """Its caller sleeps until the end, since each waking costs a hand-over of the interpreter's lock."""

    job: Job
    work: Callable[[Any], Any]
    results: list[Any]
    left: int
    error: BaseException | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def wait(self) -> list[Any]:
        with self.job.aside():
            self.ended.wait()
        if self.error:
            raise self.error
        return self.results

    def run(self, place: int, item: Any) -> None:
        if self.ended.is_set():
            return
        try:
            self.results[place] = self.work(item)
            self.job.note_progress()
        except BaseException as error:  # the caller raises it
            self.error = error
            self.ended.set()
            return
        with self.lock:
            self.left -= 1
            if not self.left:
                self.ended.set()


class FairPool:
    """In a plain pool, a tweet would queue behind the hundreds of windows of another caller's long post."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="inference")
        self._lock = threading.Lock()
        self._queues: dict[Hashable, deque[tuple[_Call, int, Any]]] = {}  # in the order of their turns
        self._busy = 0  # threads, each of which goes on until the queues are empty

    @contextmanager
    def running(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Callable[[], list[Result]]]:
        """Starts the work, and gives a function that waits for its results."""
        if not (listed := list(items)):
            yield list
            return
        call = _Call(current_job(), work, [None] * len(listed), len(listed))
        try:
            with self._lock:
                queue = self._queues.setdefault(call.job.owner, deque())
                queue += [(call, place, item) for place, item in enumerate(listed)]
                for _ in range(min(len(listed), self.threads - self._busy)):
                    self._threads.submit(self._run_all)
                    self._busy += 1
            yield partial(self._wait, call)
        finally:
            call.ended.set()  # an interrupted caller's batches are not run
            call.error = None  # its traceback holds this frame, and the cycle would hold the model

    def _wait(self, call: _Call) -> list[Any]:
        with self._lock:
            call.job.has_queued_all = True
            is_empty = call.job.owner not in self._queues
        if is_empty:
            call.job.note_empty_queue()
        return call.wait()

    def _run_all(self) -> None:
        while self._run_the_next():
            pass

    def _run_the_next(self) -> bool:
        with self._lock:
            if not self._queues:
                self._busy -= 1
                return False
            owner = next(iter(self._queues))
            queue = self._queues.pop(owner)
            call, place, item = queue.popleft()
            is_last = not queue
            if not is_last:
                self._queues[owner] = queue
        if is_last:
            call.job.note_empty_queue()
        call.run(place, item)
        return True
