"""The one owner of offsets: what was fetched, what was delivered, and so what may be committed."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from modstream.stream.records import Partition, Record


@dataclass(frozen=True, eq=False, slots=True)
class Chunk:
    """Records that are scored and delivered together. It may have none, and only step over transaction markers."""

    records: Sequence[Record]
    next_offsets: Mapping[Partition, int]
    assignment: int


class Offsets:
    def __init__(self) -> None:
        # A partition that is revoked and given back restarts from its commit, so work is tagged with this counter.
        self.assignment = 0
        self.fetched: dict[Partition, int] = {}
        self.delivered: dict[Partition, int] = {}
        self.drained = asyncio.Event()
        self.drained.set()
        self._open: deque[Chunk] = deque()
        self._held: Mapping[Partition, int] = {}
        self._committed: dict[Partition, int] = {}

    def open(self, records: Sequence[Record], next_offsets: Mapping[Partition, int]) -> Chunk:
        chunk = Chunk(records, next_offsets, self.assignment)
        self._open.append(chunk)
        self.fetched.update(next_offsets)
        self.drained.clear()
        return chunk

    def is_current(self, chunk: Chunk) -> bool:
        return chunk.assignment == self.assignment

    def close(self, chunk: Chunk) -> None:
        """The broker has acknowledged every output of the chunk."""
        if not self.is_current(chunk):
            return
        if self._open[0] is not chunk:
            raise RuntimeError("A chunk was closed before an earlier one, whose posts its commit would have skipped.")
        self.delivered.update(self._open.popleft().next_offsets)
        if not self._open:
            self.drained.set()

    def hold(self, limits: Mapping[Partition, int]) -> None:
        """Until the next call, commits go no further than `limits`, and move back if they already have."""
        self._held = limits

    def due(self) -> dict[Partition, int]:
        safe = {partition: min(end, self._held.get(partition, end)) for partition, end in self.delivered.items()}
        return {partition: offset for partition, offset in safe.items() if self._committed.get(partition) != offset}

    def mark_committed(self, offsets: Mapping[Partition, int], assignment: int) -> None:
        if assignment == self.assignment:
            self._committed.update(offsets)

    def oldest_open_timestamp(self) -> int | None:
        stamps = (record.timestamp for chunk in self._open for record in chunk.records)
        return min((stamp for stamp in stamps if stamp > 0), default=None)

    def forget(self) -> None:
        """Ends the assignment. Work still in flight becomes stale and can never be committed."""
        self.assignment += 1
        self.fetched, self.delivered, self._committed, self._held = {}, {}, {}, {}
        self._open.clear()
        self.drained.set()
