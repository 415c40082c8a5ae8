"""The main loop. Each partition's records pass through it in order, in chunks, and its stages overlap."""

import asyncio
import time
from functools import partial
from typing import NoReturn

from modstream.errors import ModstreamError
from modstream.monitoring.engine_metrics import count_each
from modstream.service.components import Components
from modstream.service.judge import Judgement
from modstream.service.judging import Judging
from modstream.service.postless import PostlessWatch
from modstream.service.turns import QUICK_BYTES, Turn, Turns
from modstream.service.wrong_input import WrongInputDetector
from modstream.stream.offsets import Chunk
from modstream.stream.sink import Receipts, Sink
from modstream.stream.source import KafkaSource
from modstream.stream.waiting import size_of

_SENDS_AWAITING_THE_BROKER = 2

_Judged = list[tuple[Chunk, Judgement]]


class Pipeline:
    """An idle model starts at once. A chunk is whatever came while the model was busy: one post, or a thousand."""

    def __init__(self, components: Components, source: KafkaSource, sink: Sink) -> None:
        self.judging = Judging(components)
        self._components = components
        self._source = source
        self._sink = sink
        self._turns = Turns()
        self._wrong_input = WrongInputDetector(components.config.guard)
        self._postless = PostlessWatch(components.metrics.posts)
        self._sent: asyncio.Queue[tuple[_Judged, Receipts, float]] = asyncio.Queue(_SENDS_AWAITING_THE_BROKER)

    async def fetch(self) -> NoReturn:
        while True:
            await self._source.look_ahead(QUICK_BYTES)
            if turn := self._turns.begin(self._source.waiting):
                chunk = await self._source.take(turn.sizes)
                self.judging.start(chunk, partial(self._note_ending, turn), partial(self._end_turn, turn, chunk))
            elif self._turns.any_running:
                await self._source.rest(self._turns.rest_seconds, QUICK_BYTES)
            else:
                await self._source.wait(QUICK_BYTES)

    async def send(self) -> NoReturn:
        while True:
            judged = []
            for chunk, judgement in await self.judging.finished():
                if self._source.offsets.claim_for_sending(chunk):  # else it was abandoned, and will be read again
                    await self._check_the_config(chunk, judgement)
                    judged.append((chunk, judgement))
            started = time.perf_counter()
            receipts = await self._sink.send(output for _, judgement in judged for output in judgement.outputs)
            await self._sent.put((judged, receipts, started))

    async def settle(self) -> NoReturn:
        while True:
            judged, receipts, started = await self._sent.get()
            await self._sink.acknowledged(receipts)
            for chunk, judgement in judged:
                self._source.offsets.close(chunk)  # only now may it be committed
                self._components.health.note_progress()
                if chunk.records:
                    self._count(chunk, judgement, time.perf_counter() - started)

    async def commit(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._components.config.kafka.commit_interval_seconds)
            await self._commit_in_time()

    def _note_ending(self, turn: Turn) -> None:
        turn.is_ending = True
        self._source.wake()

    def _end_turn(self, turn: Turn, chunk: Chunk, seconds: float) -> None:
        self._turns.end(turn, sum(map(size_of, chunk.records)), seconds)
        if not (turn.is_quick and self._turns.is_early):  # else nothing would start, and a fetch would be wasted
            self._source.wake()

    async def _check_the_config(self, chunk: Chunk, judgement: Judgement) -> None:
        self._wrong_input.add(judgement.evidence, chunk.assignment)
        self._source.offsets.hold(self._wrong_input.commit_limits())
        if self._wrong_input.error:
            await self._commit_in_time()  # back to the first record that did not fit
            raise self._wrong_input.error

    async def _commit_in_time(self) -> None:
        limit = self._components.config.kafka.stall_timeout_seconds
        try:
            async with asyncio.timeout(limit):
                await self._source.commit()
        except TimeoutError:
            raise ModstreamError(f"The broker took no commit for {limit:g} s (kafka.stall_timeout_seconds).") from None

    def _count(self, chunk: Chunk, judgement: Judgement, deliver_seconds: float) -> None:
        metrics, now = self._components.metrics, time.time()
        metrics.count_verdicts(judgement.verdicts)
        count_each(metrics.records, [record.topic for record in chunk.records])
        self._postless.add(judgement.outcomes)
        count_each(metrics.skipped, judgement.skipped)
        count_each(metrics.dead_letters, judgement.dead_letters)
        metrics.audit_samples.inc(judgement.audit_samples)
        metrics.chunk_records.observe(len(chunk.records))
        metrics.stages["decode"].observe(judgement.decode_seconds)
        metrics.stages["decide"].observe(judgement.decide_seconds)
        metrics.stages["deliver"].observe(deliver_seconds)
        ages = [now - record.timestamp / 1000 for record in chunk.records if record.timestamp > 0]
        metrics.end_to_end.add([age if age > 0 else 0 for age in ages])
