"""The `[audit]` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from modstream.config.base import Section

Rate = Annotated[float, Field(ge=1e-9, le=1)]  # never 0: no weight could stand for posts that are never drawn


class AuditSettings(Section):
    topic: str | None = None  # unset: nothing is sampled
    feedback_topic: str | None = None  # unset: no live precision
    flag_rate: Rate = 0.05
    review_rate: Rate = 0.05
    allow_rate: Rate = 0.001
    window_days: float = Field(default=30, gt=0, le=3650)
    window_records: int = Field(default=50_000, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        if self.topic and self.topic == self.feedback_topic:
            raise ValueError("topic and feedback_topic must differ")
        return self
