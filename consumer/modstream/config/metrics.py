"""The `[metrics]` section."""

from pydantic import Field, PositiveFloat

from modstream.config.base import Section


class MetricsSettings(Section):
    enabled: bool = True
    host: str = "0.0.0.0"
    port: int = Field(default=9464, ge=0, lt=2**16)  # 0: any free port, which is logged
    lag_interval_seconds: PositiveFloat = 5
