"""The `[policy]` section."""

from modstream.config.base import Section


class PolicySettings(Section):
    pass
