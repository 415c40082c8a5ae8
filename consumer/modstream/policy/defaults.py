"""The policy that a newly exported model starts with."""

from modstream.bundle.manifest import LabelDefaults
from modstream.config.policy import DEFAULT_CONFIDENCE
from modstream.policy.calibration import LabelCalibration
from modstream.policy.curve import Curve
from modstream.policy.search import guaranteed_threshold

_TARGETS = (0.90, 0.85, 0.80)
_MORE_LIKELY_THAN_NOT = 0.5
_LOWEST_THRESHOLD = 0.4
_RECALL_KEPT = 0.97


def suggest_defaults(sample: LabelCalibration) -> LabelDefaults:
    """A target where the calibration proves one at little cost, else the model's own choice of class.

    A small calibration proves a target only far up the scores, which would miss most of what the model can find.
    """
    curve = Curve.of(sample)
    recall_needed = _RECALL_KEPT * curve.at(_MORE_LIKELY_THAN_NOT).recall
    for target in _TARGETS:
        threshold = guaranteed_threshold(curve, target, DEFAULT_CONFIDENCE)
        if threshold and threshold >= _LOWEST_THRESHOLD and curve.at(threshold).recall >= recall_needed:
            return LabelDefaults(target_precision=target)
    return LabelDefaults(threshold=_MORE_LIKELY_THAN_NOT)
