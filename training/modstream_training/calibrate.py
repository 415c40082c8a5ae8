"""A bundle's own calibration: its held-out posts, scored as the service would score them."""

from collections.abc import Sequence

from modstream.inference.classifier import Classifier
from modstream.policy.calibration import Calibration, LabelCalibration
from modstream_training.data.examples import Example
from modstream_training.objective import label_truths


def calibrate(classifier: Classifier, held_out: Sequence[Example]) -> Calibration:
    manifest = classifier.bundle.manifest
    readings = classifier.score_normalised([example.text for example in held_out])
    weighted = any(example.weight != 1 for example in held_out)
    labels = {}
    for label in manifest.scheme.labels:
        truths = label_truths(held_out, manifest.scheme, label)
        rows = [
            (reading.scores[label], truth, example)
            for reading, truth, example in zip(readings, truths, held_out, strict=True)
            if truth is not None and reading.scores
        ]
        labels[label] = LabelCalibration(
            scores=[score for score, _, _ in rows],
            positives=[truth for _, truth, _ in rows],
            data="held-out posts from " + ", ".join(sorted({example.source for _, _, example in rows})),
            weights=[example.weight for _, _, example in rows] if weighted else None,
        )
    return Calibration(model=classifier.bundle.fingerprint, normaliser=manifest.normaliser, labels=labels)
