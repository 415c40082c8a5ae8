"""Settings, from one TOML file and the environment. Each section has a module of its own."""

from modstream.config.loading import load_config
from modstream.config.root import Config

__all__ = ["Config", "load_config"]
