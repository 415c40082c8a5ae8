"""The `[log]` section."""

from typing import Literal

from modstream.config.base import Section


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "json", "text"] = "auto"  # "auto": text on a terminal, else JSON
