"""A weighted sample of verdicts goes to moderators, and their labels come back as live precision."""

from modstream.audit.sampler import AuditSampler
from modstream.audit.tally import OUTCOMES, FeedbackTally, LivePrecision

__all__ = ["OUTCOMES", "AuditSampler", "FeedbackTally", "LivePrecision"]
