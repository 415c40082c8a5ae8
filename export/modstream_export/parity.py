"""Holds a graph to PyTorch's answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modstream.bundle.labels import LabelScheme
from modstream.errors import ModstreamError
from modstream.inference.batching import padded, plan_batches
from modstream.inference.runtime import Runtime

LEAST_AGREEMENT = 0.99
LARGEST_MEAN_DIFFERENCE = 0.01


@dataclass(frozen=True)
class Parity:
    posts: int
    disagreements: int
    mean_difference: float  # of the label whose scores differ most
    largest_difference: float

    @property
    def holds(self) -> bool:
        # Among fewer than a hundred posts, a single near-tie would be over 1%.
        allowed = max(1, self.posts * round(1 - LEAST_AGREEMENT, 6))
        return self.disagreements <= allowed and self.mean_difference < LARGEST_MEAN_DIFFERENCE

    def __str__(self) -> str:
        return (
            f"the same top class on {1 - self.disagreements / self.posts:.2%} of {self.posts:,} posts; "
            f"scores differ by {self.mean_difference:.4f} on average and {self.largest_difference:.3f} at most"
        )


def compare(expected: NDArray[np.floating], found: NDArray[np.floating], scheme: LabelScheme) -> Parity:
    differences = np.abs(scheme.label_scores(expected) - scheme.label_scores(found))
    disagreements = int((expected.argmax(axis=1) != found.argmax(axis=1)).sum())
    return Parity(len(expected), disagreements, float(differences.mean(axis=0).max()), float(differences.max()))


def require(parity: Parity, graph: str) -> None:
    if not parity.holds:
        raise ModstreamError(
            f"The {graph} graph strays from PyTorch: {parity}. The limits are {LEAST_AGREEMENT:.0%} and a mean under "
            f"{LARGEST_MEAN_DIFFERENCE}. No bundle was written. If int8 is the cause, export with --no-int8."
        )


def graph_probabilities(
    runtime: Runtime, rows: Sequence[Sequence[int]], pad_id: int, max_tokens: int
) -> NDArray[np.float64]:
    """Runs batches at several paddings, so that a graph that ignores its mask, or has one length built in, fails."""
    found: dict[int, NDArray[np.float64]] = {}
    for number, batch in enumerate(plan_batches([len(row) for row in rows], token_budget=256)):
        width = min(len(rows[batch[0]]) + (9, 0, 1, 0)[number % 4], max_tokens)
        probabilities = runtime.probabilities(*padded([rows[index] for index in batch], pad_id, width))
        found.update(zip(batch, probabilities, strict=True))
    return np.array([found[index] for index in range(len(rows))])
