"""The loss that training lowers, and the measure that picks the checkpoint."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.metrics import average_precision_score
from torch import Tensor

from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream_training.data.examples import Example
from modstream_training.recipe import Recipe

# A teacher's near-certain answers still differ, and softening both sides makes those differences count.
_TEMPERATURE = 2.0


def allowed_classes(examples: Sequence[Example], scheme: LabelScheme) -> Tensor:
    return torch.tensor([[name in example.allowed for name in scheme.classes] for example in examples])


def taught_classes(examples: Sequence[Example], scheme: LabelScheme) -> Tensor:
    """The teacher's softened probabilities, and zeros for a post that has a label instead."""
    untaught = (0.0,) * len(scheme.classes)
    softened = torch.tensor([example.taught or untaught for example in examples]) ** (1 / _TEMPERATURE)
    return torch.nn.functional.normalize(softened, p=1, dim=-1)


def lesson_loss(logits: Tensor, taught: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """The divergence from the teacher (Hinton et al. 2015), scaled so that its gradient is as large as a label's."""
    softened = (logits.float() / _TEMPERATURE).log_softmax(dim=-1)
    losses = (torch.xlogy(taught, taught) - taught * softened).sum(dim=-1)
    return (losses * weights).mean() * _TEMPERATURE**2


def partial_label_loss(logits: Tensor, allowed: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """Minus the log of the summed probability of the allowed classes: cross-entropy, where just one is allowed."""
    losses = -logits.float().log_softmax(dim=-1).masked_fill(~allowed, -torch.inf).logsumexp(dim=-1)
    return (losses * weights).mean()


def check_class_names(setting: str, names: Iterable[str], scheme: LabelScheme) -> None:
    if unknown := set(names) - set(scheme.classes):
        raise UserError(f"{setting} names {min(unknown)!r}, and the classes are {', '.join(scheme.classes)}.")


def example_weights(allowed: Tensor, scheme: LabelScheme, recipe: Recipe) -> Tensor:
    """Each post's weight in the loss, 1 on average. A partial label counts as an equal share of each of its classes."""
    shares = allowed / allowed.sum(dim=1, keepdim=True)
    if recipe.class_weights == "balanced":
        by_class = 1 / shares.sum(dim=0).clamp(min=1)
    else:
        check_class_names("class_weights", recipe.class_weights, scheme)
        by_class = torch.tensor([recipe.class_weights.get(name, 1.0) for name in scheme.classes])
    weights = shares @ by_class
    return weights / weights.mean()


def label_truths(examples: Sequence[Example], scheme: LabelScheme, label: str) -> list[bool | None]:
    """Whether each example has `label`, or None for every example of a source that does not label it fully.

    Keeping such a source's "hate" rows while dropping its "not hate" rows would inflate the precision of `offensive`.
    """
    truths = [scheme.truth(label, example.allowed) for example in examples]
    partial = {example.source for example, truth in zip(examples, truths, strict=True) if truth is None}
    return [None if example.source in partial else truth for example, truth in zip(examples, truths, strict=True)]


class Validation(BaseModel):
    epoch: int
    loss: float
    average_precision: dict[str, float]

    @property
    def rank(self) -> tuple[float, float]:
        """Thresholds are set on the order of the scores, so average precision counts first."""
        return sum(self.average_precision.values()), -self.loss


def validate(
    epoch: int, probabilities: NDArray[np.float32], examples: Sequence[Example], scheme: LabelScheme
) -> Validation:
    average_precision = {}
    for label, scores in zip(scheme.labels, scheme.label_scores(probabilities).T, strict=True):
        truths = label_truths(examples, scheme, label)
        known = [index for index, truth in enumerate(truths) if truth is not None]
        if any(truths):
            area = average_precision_score([truths[i] for i in known], scores[known])
            average_precision[label] = round(float(area), 9)  # or rounding error would settle a tie, and not the loss
    logits = torch.from_numpy(probabilities).clamp(min=1e-12).log()
    loss = partial_label_loss(logits, allowed_classes(examples, scheme)).item()
    return Validation(epoch=epoch, loss=loss, average_precision=average_precision)
