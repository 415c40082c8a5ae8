"""The `[input]` section."""

from modstream.config.base import Section


class InputSettings(Section):
    pass
