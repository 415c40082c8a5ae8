"""A first stage that clears plainly harmless posts, so that the model need not read them.

It gives a post a suspicion, and clears it if that is under a limit. In either kind of screen nothing counts in a post's
favour, so harmless words put before or after abuse can only raise its suspicion.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from modstream.errors import UserError
from modstream.inference.batching import padded, plan_batches
from modstream.inference.job import current_job
from modstream.inference.runtime import Runtime
from modstream.storage import write_atomically

FORMAT_VERSION = 2  # 1, which states no version, sums words; 2 reads phrases
MOST_CLEARED_TOKENS = 256  # a longer post is left to the model, whose work is shared out fairly among callers
_BATCH_TOKENS, _MOST_PADDING = 1024, 128


@dataclass(frozen=True)
class Screen:
    """Each token has a suspicion of zero or more, and a post's is the sum over its distinct tokens."""

    suspicion: list[float]  # by token id
    limit: float

    def total(self, ids: Iterable[int]) -> float:
        return sum(map(self.suspicion.__getitem__, set(ids)))

    def clears(self, posts: Sequence[Sequence[int]]) -> list[bool]:
        return [self.total(ids) < self.limit for ids in posts]

    def save(self, path: Path) -> None:
        tensors = {"suspicion": np.array(self.suspicion, dtype=np.float32), "limit": np.array([self.limit])}
        write_atomically(path, save(tensors))


@dataclass(frozen=True)
class PhraseScreen:
    """A small convolutional network, whose suspicion rises with the strongest phrase of each kind in a post."""

    graph: bytes  # ONNX, from token ids and a mask to each row's suspicion
    least_width: int  # of the graph's rows
    frame: tuple[int, int]  # how many tokens open and close every post. The graph does not get them
    limit: float

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self.graph, "cpu")

    def suspicions(self, posts: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        (opening, closing), job = self.frame, current_job()
        found = np.full(len(posts), np.inf, np.float32)
        short = [index for index, ids in enumerate(posts) if len(ids) <= MOST_CLEARED_TOKENS]
        rows = [posts[index][opening : len(posts[index]) - closing] for index in short]
        widths = [max(len(row), self.least_width) for row in rows]
        batches = plan_batches(widths, _BATCH_TOKENS, _MOST_PADDING)
        inputs = [padded([rows[place] for place in batch], 0, widths[batch[0]]) for batch in batches]
        outputs = []
        with job.aside():
            for each in inputs:
                job.note_progress()
                outputs.append(self._runtime.logits(*each))
        for batch, output in zip(batches, outputs, strict=True):
            found[[short[place] for place in batch]] = output[:, 0]
        return found

    def clears(self, posts: Sequence[Sequence[int]]) -> list[bool]:
        cleared: list[bool] = (self.suspicions(posts) < self.limit).tolist()
        return cleared

    def save(self, path: Path) -> None:
        tensors = {
            "version": np.array([FORMAT_VERSION]),
            "graph": np.frombuffer(self.graph, np.uint8),
            "least_width": np.array([self.least_width]),
            "frame": np.array(self.frame),
            "limit": np.array([self.limit]),
        }
        write_atomically(path, save(tensors))


def load_screen(path: Path) -> Screen | PhraseScreen:
    tensors = load_file(path)
    if "version" not in tensors:
        return Screen(tensors["suspicion"].tolist(), tensors["limit"].item())
    if (version := tensors["version"].item()) > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. Upgrade modstream."
        )
    frame = tuple(tensors["frame"].tolist())
    screen = PhraseScreen(tensors["graph"].tobytes(), tensors["least_width"].item(), frame, tensors["limit"].item())
    screen.suspicions([[]])  # opens the graph now, and not at the first post
    return screen
