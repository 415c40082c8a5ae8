"""Packs token rows into batches that waste little on padding."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray


def plan_batches(lengths: Sequence[int], token_budget: int, most_padding: float = math.inf) -> list[list[int]]:
    """Indexes of rows, longest first, cut so that no batch exceeds the budget once padded. A row always fits alone."""
    batches: list[list[int]] = []
    width = room = padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += width - lengths[index]
        if room < 1 or padding > most_padding:
            width, room, padding = lengths[index], token_budget // lengths[index], 0
            batches.append([])
        batches[-1].append(index)
        room -= 1
    return batches


def padded(rows: Sequence[Sequence[int]], pad_id: int, width: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The token ids and the attention mask."""
    filled = np.arange(width) < np.array([len(row) for row in rows])[:, None]
    input_ids = np.full(filled.shape, pad_id, dtype=np.int64)
    input_ids[filled] = np.fromiter(chain.from_iterable(rows), np.int64)
    return input_ids, filled.astype(np.int64)
