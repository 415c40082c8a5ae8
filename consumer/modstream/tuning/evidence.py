"""Scored posts with true labels, wherever they came from, and the calibration that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from modstream.bundle.folder import Bundle
from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream.policy.calibration import Calibration, LabelCalibration

Ceilings = list[tuple[float, float]]

_MOST_UNSETTLED = 0.05


class Judged(NamedTuple):
    scores: Mapping[str, float]
    truth: Mapping[str, bool | None]  # None: a partial label leaves it open
    weight: float


@dataclass
class Evidence:
    posts: list[Judged]
    ceilings: dict[str, Ceilings] = field(default_factory=dict)  # by label; see `LabelCalibration.weight_ceilings`
    notes: list[str] = field(default_factory=list)


def calibrate(evidence: Evidence, bundle: Bundle, data: str) -> tuple[Calibration, list[str]]:
    """With notes on what was left out."""
    # In one order, so that the same posts give the same file, and so the same policy id.
    posts = sorted(evidence.posts, key=lambda post: (*post.scores.values(), post.weight, repr(post.truth)))
    weights = [post.weight for post in posts]
    labels, notes, left_out = {}, list(evidence.notes), []
    for label in bundle.manifest.scheme.labels:
        truths = [post.truth[label] for post in posts]
        if cause := _unusable(label, truths):
            left_out.append(f"{label} is not calibrated: {cause}.")
            continue
        if unsettled := truths.count(None):
            notes.append(f"{unsettled:,} partly labelled posts count as not {label}, which can only lower its figures.")
        labels[label] = LabelCalibration(
            scores=[post.scores[label] for post in posts],
            positives=list(map(bool, truths)),
            data=data,
            weights=weights if set(weights) != {1.0} else None,
            weight_ceilings=evidence.ceilings.get(label, []),
        )
    if not labels:
        raise UserError(" ".join([f"{data} cannot calibrate any label.", *left_out, *evidence.notes]))
    notes += [f"{note} It keeps the bundle's own calibration." for note in left_out]
    return Calibration(model=bundle.fingerprint, normaliser=bundle.manifest.normaliser, labels=labels), notes


def broader(scheme: LabelScheme, label: str) -> list[str]:
    """The labels whose score is never below this one's, itself included."""
    return [other for other, classes in scheme.labels.items() if set(scheme.labels[label]) <= set(classes)]


def _unusable(label: str, truths: list[bool | None]) -> str | None:
    # Dropping the open rows would keep that source's positives and lose its negatives, and inflate the precision.
    if truths.count(None) > _MOST_UNSETTLED * len(truths):
        return f"{truths.count(None):,} of {len(truths):,} posts have a partial label that leaves it open"
    if True not in truths:
        return "no post has that label"
    return None if False in truths else "every post has that label"
