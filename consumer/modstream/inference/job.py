"""A caller's work for a classifier: whose it is, whether it is still wanted, and when it may run Python."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")

_TURN_SECONDS = 0.01
_PATIENCE_SECONDS = 0.1


class Abandoned(Exception):
    """The caller no longer wants the scores."""


class Line:
    """Lets one job at a time run Python.

    The interpreter does so too, but changes threads at most calls to NumPy or `regex`, and each change wakes a core.
    Nothing depends on the line for safety. So whoever has waited too long goes first, and a stuck job holds nobody up.
    """

    def __init__(self, patience_seconds: float = _PATIENCE_SECONDS) -> None:
        self._patience_seconds = patience_seconds
        self._lock = threading.Lock()
        self._places: list[threading.Event] = []  # the first has the turn

    def join(self) -> threading.Event:
        """Waits for a turn, and returns what `leave` takes."""
        place = threading.Event()
        with self._lock:
            self._places.append(place)
            self._places[0].set()
        if not place.wait(self._patience_seconds):
            with self._lock:
                if place in self._places:
                    del self._places[: self._places.index(place)]
        return place

    def leave(self, place: threading.Event) -> None:
        with self._lock:
            if place in self._places:
                self._places.remove(place)
            if self._places:
                self._places[0].set()


@dataclass
class Job:
    """A call that is made outside any job has one of its own."""

    owner: Hashable = field(default_factory=object)  # owners take turns, and one owner's batches run in order
    abandoned: threading.Event = field(default_factory=threading.Event)
    line: Line | None = None
    on_ending: Callable[[], object] | None = None  # from any thread, once it waits only for batches that have started
    has_queued_all: bool = field(default=False, init=False)
    progressed_at: float = field(default_factory=time.monotonic)
    _turn: tuple[threading.Event, float] | None = field(default=None, init=False)  # its place in the line, and its end

    def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Calls to a classifier from within `work`, on this thread, belong to the job."""
        outer = _running.set(self)
        self._take_a_turn()
        try:
            return work(*arguments)
        finally:
            self._end_the_turn()
            _running.reset(outer)

    def step(self) -> None:
        """Between two pieces of work on the job's own thread. Here it can end early, or let others have a turn."""
        self.note_progress()
        if self._turn and self.progressed_at > self._turn[1]:
            self._end_the_turn()
            self._take_a_turn()

    def note_progress(self) -> None:
        """From any thread. Raises `Abandoned`."""
        self.progressed_at = time.monotonic()
        if self.abandoned.is_set():
            raise Abandoned

    def note_empty_queue(self) -> None:
        if self.has_queued_all and (tell := self.on_ending):
            self.on_ending = None
            tell()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For a wait, or for work that needs no Python."""
        self._end_the_turn()
        yield
        self._take_a_turn()

    def _take_a_turn(self) -> None:
        if self.line:
            self._turn = self.line.join(), time.monotonic() + _TURN_SECONDS

    def _end_the_turn(self) -> None:
        if self.line and self._turn:
            self.line.leave(self._turn[0])
            self._turn = None


_running: ContextVar[Job | None] = ContextVar("job", default=None)


def current_job() -> Job:
    return _running.get() or Job()
