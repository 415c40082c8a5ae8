"""A first stage that clears plainly harmless posts, so that the model need not read them.

Each token has a suspicion of zero or more, and a post is cleared if those of its tokens sum to less than a limit.
No token counts in a post's favour, so padding abuse with harmless words can only raise the sum.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from modstream.storage import write_atomically


@dataclass(frozen=True)
class Screen:
    suspicion: list[float]  # by token id
    limit: float

    def total(self, ids: Iterable[int]) -> float:
        return sum(map(self.suspicion.__getitem__, set(ids)))

    def clears(self, ids: Iterable[int]) -> bool:
        return self.total(ids) < self.limit

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors = load_file(path)
        return cls(tensors["suspicion"].tolist(), tensors["limit"].item())

    def save(self, path: Path) -> None:
        tensors = {"suspicion": np.array(self.suspicion, dtype=np.float32), "limit": np.array([self.limit])}
        write_atomically(path, save(tensors))
