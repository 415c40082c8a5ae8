"""Labelled posts beside what the service made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tqdm import tqdm

from modstream.inference.classifier import Classifier
from modstream.inference.reading import Reading
from modstream.policy.decision import Policy
from modstream.verdict import Classification
from modstream_training.data.examples import Example

_CHUNK = 1024


@dataclass(frozen=True, slots=True)
class Judged:
    example: Example
    reading: Reading
    verdict: Classification

    def score(self, label: str) -> float:
        """A post that was not read is one that was missed, so it counts, with the lowest score."""
        return self.reading.scores[label] if self.reading.scores else 0.0


def read_all(classifier: Classifier, texts: Sequence[str]) -> list[Reading]:
    readings: list[Reading] = []
    with tqdm(total=len(texts), unit="post", mininterval=1, leave=False) as progress:
        for start in range(0, len(texts), _CHUNK):
            readings += classifier.score(texts[start : start + _CHUNK])
            progress.update(len(readings) - start)
    return readings


def judge(classifier: Classifier, policy: Policy, examples: Sequence[Example]) -> list[Judged]:
    readings = read_all(classifier, [example.text for example in examples])
    return [Judged(e, reading, policy.decide(reading)) for e, reading in zip(examples, readings, strict=True)]
