"""The `[guard]` section: when records that lack the configured fields mean that the config is wrong."""

from pydantic import Field

from modstream.config.base import Section


class GuardSettings(Section):
    records: int = Field(default=1000, ge=1, le=1_000_000)
    max_share: float = Field(default=0.9, ge=0, le=1)  # 1 turns the guard off
