"""Packs token rows into batches that waste little on padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def plan_batches(lengths: Sequence[int], token_budget: int) -> list[list[int]]:
    """Indexes of rows, longest first, cut so that no batch exceeds the budget once padded. A row always fits alone."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    batches, start = [], 0
    while start < len(order):
        size = max(1, token_budget // lengths[order[start]])
        batches.append(order[start : start + size])
        start += size
    return batches


def padded(rows: Sequence[Sequence[int]], pad_id: int, width: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The token ids and the attention mask."""
    input_ids = np.full((len(rows), width), pad_id, dtype=np.int64)
    for index, row in enumerate(rows):
        input_ids[index, : len(row)] = row
    lengths = np.array([len(row) for row in rows])
    return input_ids, (np.arange(width) < lengths[:, None]).astype(np.int64)
