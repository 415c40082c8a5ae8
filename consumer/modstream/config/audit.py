"""The `[audit]` section."""

from typing import Annotated

from pydantic import Field

from modstream.config.base import Section
from modstream.config.kafka import TopicName

Rate = Annotated[float, Field(ge=1e-9, le=1)]  # never 0: no weight could stand for posts that are never drawn


class AuditSettings(Section):
    topic: TopicName | None = None  # unset: nothing is sampled
    feedback_topic: TopicName | None = None  # unset: no live precision
    flag_rate: Rate = 0.05
    review_rate: Rate = 0.05
    allow_rate: Rate = 0.001
    window_days: float = Field(default=30, gt=0, le=3650)
    window_records: int = Field(default=50_000, ge=1, le=1_000_000)
