"""The `[model]` section."""

from typing import Literal

from pydantic import Field, PositiveInt

from modstream.config.base import ConfigPath, Section


class ModelSettings(Section):
    path: ConfigPath | None = None  # unset: the starter model
    revision: str | None = None  # set: `path` names a Hugging Face repository
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt | None = None  # unset: the CPUs that this process may use
    batch_tokens: PositiveInt | None = None  # unset: what suits the device
    gpu_memory_mb: PositiveInt = 2048
    cache_size: int = Field(default=20_000, ge=0)
    screen: bool = False
    check_language: bool = True
    max_characters: PositiveInt = 100_000
    max_windows: PositiveInt = 512
