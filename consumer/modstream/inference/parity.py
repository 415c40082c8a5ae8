"""How near two sets of scores for the same posts must be. All of a bundle's graphs share one calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modstream.bundle.labels import LabelScheme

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
