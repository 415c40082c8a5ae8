"""What a model's classes mean: which one is harmless, and which count toward each label."""

from collections.abc import Collection
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator


class LabelScheme(BaseModel):
    model_config = ConfigDict(frozen=True)

    classes: tuple[str, ...]  # in the order of the model's outputs
    harmless: str
    labels: dict[str, tuple[str, ...]]  # most severe first; a label's score is the sum of its classes

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        counted = {name for classes in self.labels.values() for name in classes}
        if not self.labels or not counted <= set(self.classes) - {self.harmless} or self.harmless not in self.classes:
            raise ValueError("the labels and the harmless class must be made of the model's classes")
        return self

    def label_scores(self, probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
        """A column for each label, from a column for each class."""
        counts_toward = [[name in classes for classes in self.labels.values()] for name in self.classes]
        scores: NDArray[np.float64] = probabilities @ np.array(counts_toward, dtype=np.float64)
        return scores.clip(max=1.0)

    def truth(self, label: str, allowed: Collection[str]) -> bool | None:
        """Whether a post whose class is one of `allowed` has `label`; None where that does not settle it."""
        answers = {name in self.labels[label] for name in allowed}
        return answers.pop() if len(answers) == 1 else None


HATE_OFFENSIVE = LabelScheme(
    classes=("hate", "offensive", "neither"),
    harmless="neither",
    labels={"hate": ("hate",), "offensive": ("hate", "offensive")},
)
