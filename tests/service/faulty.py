"""`modstream` with one fault built in. Its first argument names the fault."""

import contextlib
import os
import sys
import threading
import time

from aiokafka.consumer.fetcher import Fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import OffsetOutOfRangeError

from benchmarks.slowed import slow_the_model
from modstream.cli import main
from modstream.inference.classifier import Classifier
from modstream.stream.records import Partition
from modstream.stream.source import KafkaSource

TRIGGER = "zebra"  # the model fails on a post with this word


def _before_scoring_the_trigger(action):
    score = Classifier.score

    def faulty(self, texts):
        for text in texts:
            if TRIGGER in text:
                action(text)
        return score(self, texts)

    Classifier.score = faulty


def model_error():
    _before_scoring_the_trigger(lambda text: {}[text])  # a KeyError quotes the post


def model_hang():
    _before_scoring_the_trigger(lambda _: threading.Event().wait())


def slow_on_long_posts():
    """With one window in a batch, a post of 500 windows takes 100 s."""
    run = Classifier._run

    def slowly(self, inputs):
        if inputs[0].shape[1] == self.bundle.manifest.max_tokens:
            time.sleep(0.2)
        return run(self, inputs)

    Classifier._run = slowly


def commit_before_delivery():
    take = KafkaSource.take

    async def take_and_commit(self, sizes):
        chunk = await take(self, sizes)
        self.offsets.delivered.update(self.offsets.fetched)
        await self.commit()
        return chunk

    KafkaSource.take = take_and_commit
    slow_the_model()


def follower_out_of_range():
    """The first fetch from offset 10 gets the answer of a replica that lags."""
    fetch, refused = Fetcher._proc_fetch_request, set()

    async def lagging(self, assignment, node, request):
        asked = {Partition(topic, number): offset for topic, rows in request.topics for number, offset, _ in rows}
        for partition in {partition for partition, offset in asked.items() if offset == 10} - refused:
            refused.add(partition)
            print("The follower refuses.", flush=True)
            self._set_error(partition, OffsetOutOfRangeError({partition: 10}))
            return True
        return await fetch(self, assignment, node, request)

    Fetcher._proc_fetch_request = lagging


def unread_log():
    """Standard error is a pipe that is full, and that nothing reads."""
    _, pipe = os.pipe()
    os.set_blocking(pipe, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(pipe, b"x")
    os.set_blocking(pipe, True)
    os.dup2(pipe, 2)
    model_hang()


def coordinator_loading():
    """What aiokafka makes of a group-level error in the reply: no offsets, and no error."""

    async def nothing(self, partitions):
        return {}

    GroupCoordinator._do_fetch_commit_offsets = nothing


def run():
    globals()[sys.argv.pop(1)]()
    main()
