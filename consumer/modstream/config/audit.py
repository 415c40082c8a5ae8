"""The `[audit]` section."""

from modstream.config.base import Section


class AuditSettings(Section):
    pass
