"""The whole config."""

from typing import Literal

from pydantic import Field

from modstream.config.audit import AuditSettings
from modstream.config.base import Section
from modstream.config.input import InputSettings
from modstream.config.kafka import KafkaSettings
from modstream.config.metrics import MetricsSettings
from modstream.config.model import ModelSettings
from modstream.config.policy import PolicySettings


class Config(Section):
    version: Literal[1] = 1
    deployment: str = Field(default="default", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")
    mode: Literal["live", "shadow"] = "live"
    kafka: KafkaSettings = KafkaSettings()
    input: InputSettings = InputSettings()
    model: ModelSettings = ModelSettings()
    policy: PolicySettings = PolicySettings()
    audit: AuditSettings = AuditSettings()
    metrics: MetricsSettings = MetricsSettings()
