"""Held-out scores and labels, from which thresholds are chosen. It holds no text."""

from pydantic import BaseModel

from modstream.text import NormaliserId

FORMAT_VERSION = 1


class LabelCalibration(BaseModel):
    scores: list[float]
    positives: list[bool]
    data: str  # names the posts, since a precision holds only for a population


class Calibration(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str  # the fingerprint of the bundle that scored it
    normaliser: NormaliserId
    labels: dict[str, LabelCalibration]
