"""Decides whose records go to the model next, so that a costly partition holds up only itself.

What a post costs is known only once it has been read. So a partition with a backlog gets chunks of its own, in the
main lane, and is charged the time that they take. Partitions with little waiting share small chunks in the quick
lane, which no backlog fills.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from modstream.stream.records import Partition
from modstream.stream.waiting import Waiting

QUICK_BYTES = 8 * 2**10  # with more than this waiting, a partition has a backlog
_MAIN_CHUNKS, _QUICK_CHUNKS = 3, 2
_CHUNKS_OF_A_PARTITION = 2  # one is tokenised while the other is in the graph
_CHUNK_SECONDS = 1.5  # long enough to sort posts into batches with little padding, short enough to drain quickly
_LARGEST_CHUNK_BYTES = 2**20
_GROWTH = 4
_REST_SECONDS, _USUAL_QUICK_SECONDS, _JAM_SECONDS = 0.05, 0.1, 1.0


@dataclass
class _Lane:
    room: int
    entered_at: float = 0

    def is_jammed(self, now: float) -> bool:
        return not self.room and now - self.entered_at > _JAM_SECONDS


@dataclass(eq=False)
class Turn:
    sizes: Mapping[Partition, int]  # how many bytes of each partition the chunk may have
    is_quick: bool
    is_ending: bool = False  # its last batches are running, so it is time to prepare the next chunk


class Turns:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._main, self._quick = _Lane(_MAIN_CHUNKS), _Lane(_QUICK_CHUNKS)
        self._running: set[Turn] = set()
        self._chunk_bytes: dict[Partition, int] = defaultdict(lambda: QUICK_BYTES)
        self._seconds: dict[Partition, float] = defaultdict(float)
        self._least_seconds = 0.0  # so that a partition cannot save up time while it is idle

    @property
    def any_running(self) -> bool:
        return bool(self._running)

    @property
    def is_early(self) -> bool:
        """Whether a quick chunk has just begun. Beside it, a small one would cost more than it saves."""
        is_recent = self._clock() - self._quick.entered_at < _USUAL_QUICK_SECONDS
        return is_recent and any(turn.is_quick and not turn.is_ending for turn in self._running)

    @property
    def rest_seconds(self) -> float:
        """How long new records may go unfetched while the model works. A fetch for each would take its CPU."""
        return _USUAL_QUICK_SECONDS if self.is_early else _REST_SECONDS

    def begin(self, waiting: Mapping[Partition, Waiting]) -> Turn | None:
        """None if nothing can start now. Each lane also takes the other's partitions, while that one is jammed."""
        now = self._clock()
        if turn := self._quick_turn(waiting, now) or self._main_turn(waiting, now):
            lane = self._lane_of(turn)
            lane.room, lane.entered_at = lane.room - 1, now
            self._running.add(turn)
        return turn

    def end(self, turn: Turn, size: int = 0, seconds: float = 0) -> None:
        """With the bytes that its chunk had, and the time that they took."""
        self._lane_of(turn).room += 1
        self._running.remove(turn)
        for partition in turn.sizes:
            self._seconds[partition] = self._charged(partition) + seconds / len(turn.sizes)
            if seconds and not turn.is_quick:
                self._resize(partition, size, seconds)

    def _quick_turn(self, waiting: Mapping[Partition, Waiting], now: float) -> Turn | None:
        if not self._quick.room:
            return None
        # One whose earlier chunk is far from its end would make the whole shared chunk wait for that.
        held = {partition for turn in self._running if not turn.is_ending for partition in turn.sizes}
        free = [name for name, each in waiting.items() if name not in held and not each.starts_large]
        admitted = [partition for partition in free if not _has_backlog(waiting[partition])]
        if self._main.is_jammed(now):
            admitted += sorted((partition for partition in free if _has_backlog(waiting[partition])), key=self._charged)
        sizes: dict[Partition, int] = {}
        room = QUICK_BYTES
        for partition in admitted:
            if not sizes or waiting[partition].first_size <= room:
                sizes[partition] = min(waiting[partition].size, room)
                room -= sizes[partition]
        return Turn(sizes, is_quick=True) if sizes and not (self.is_early and room > QUICK_BYTES / 2) else None

    def _main_turn(self, waiting: Mapping[Partition, Waiting], now: float) -> Turn | None:
        if not self._main.room:
            return None
        in_the_model = Counter(partition for turn in self._running for partition in turn.sizes)
        admitted = [
            partition
            for partition, each in waiting.items()
            if in_the_model[partition] < (1 if each.starts_large else _CHUNKS_OF_A_PARTITION)
            and (_has_backlog(each) or self._quick.is_jammed(now))
        ]
        if not admitted:
            return None
        partition = min(admitted, key=lambda each: (in_the_model[each], self._charged(each)))
        self._least_seconds = self._charged(partition)
        return Turn({partition: self._chunk_bytes[partition]}, is_quick=False)

    def _lane_of(self, turn: Turn) -> _Lane:
        return self._quick if turn.is_quick else self._main

    def _charged(self, partition: Partition) -> float:
        return max(self._seconds[partition], self._least_seconds)

    def _resize(self, partition: Partition, size: int, seconds: float) -> None:
        fitting = min(int(size * _CHUNK_SECONDS / seconds), _GROWTH * size, _LARGEST_CHUNK_BYTES)
        # A chunk that was small and quick is no reason for a smaller one.
        self._chunk_bytes[partition] = max(fitting, 0 if seconds > _CHUNK_SECONDS else self._chunk_bytes[partition])


def _has_backlog(waiting: Waiting) -> bool:
    return waiting.starts_large or (len(waiting.records) > 1 and waiting.size > QUICK_BYTES)
