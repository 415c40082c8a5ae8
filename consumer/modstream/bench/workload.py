"""The posts that a benchmark runs on, and the fresh process that each measurement gets."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import orjson

from modstream.config import Config
from modstream.config.audit import AuditSettings
from modstream.config.input import InputSettings
from modstream.config.log import LogSettings
from modstream.errors import UserError
from modstream.logs import configure_logging

Result = TypeVar("Result")

_FEWEST_POSTS = 100
_WARM_UP_SHARE = 0.2


@dataclass(frozen=True)
class Workload:
    config: Config
    warm_up: Sequence[str]
    posts: Sequence[str]

    @classmethod
    def of(cls, config: Config, texts: Iterable[str], most: int) -> Self:
        """Distinct posts as plain JSON, with the cache off, so that no repeat flatters the result."""
        distinct: dict[str, None] = {}
        for text in texts:
            distinct[text.encode(errors="replace").decode()] = None
            if len(distinct) == most:
                break
        if len(distinct) < _FEWEST_POSTS:
            raise UserError(f"A benchmark needs {_FEWEST_POSTS} different posts or more, and has {len(distinct)}.")
        model = config.model.model_copy(update={"cache_size": 0})
        config = config.model_copy(update={"model": model, "input": InputSettings(), "audit": AuditSettings()})
        posts, first = list(distinct), int(_WARM_UP_SHARE * len(distinct))
        return cls(config, posts[:first], posts[first:])


def as_event(number: int, text: str) -> bytes:
    return orjson.dumps({"id": str(number), "text": text})


def in_a_fresh_process(measure: Callable[..., Result], *arguments: Any) -> Result:
    """The normaliser remembers words, so a second pass over the same posts would be unfairly quick."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_quiet) as pool:
        return pool.submit(measure, *arguments).result()


def peak_memory_mb() -> float:
    # Linux carries the parent's peak into a child's getrusage, so the child's own is read where there is one.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _quiet() -> None:
    configure_logging(LogSettings(level="error"))
