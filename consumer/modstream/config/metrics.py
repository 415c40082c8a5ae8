"""The `[metrics]` section."""

from modstream.config.base import Section


class MetricsSettings(Section):
    pass
