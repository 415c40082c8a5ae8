"""What the stream benchmarks share: made-up posts, the keyword model and fresh topics."""

import importlib
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.kafka_client import Cluster

_ORDINARY = """the a and you we they it is was are have that this with for not but so very really just today again never
always game team city train coffee morning weekend friend people work school music movie dinner weather house street
good great long late new old happy tired think know want love said went made saw going looking about after before"""
_WORDS = [*_ORDINARY.split() * 4, "silly", "fool", "clown", "idiot", "vermin"]


def posts(count: int, first_id: int = 0) -> Iterator[dict[str, str]]:
    """Tweet-sized, and all different, so that the service's cache never answers for the model."""
    draw = random.Random(first_id)
    for number in range(first_id, first_id + count):
        yield {"id": str(number), "text": " ".join(draw.choices(_WORDS, k=draw.randint(8, 24)))}


def keyword_bundle(folder: Path) -> Path:
    """A real ONNX graph that costs next to nothing, so that what is measured is the service around it."""
    bundle: Path = importlib.import_module("tests.support.keyword_bundle").build_keyword_bundle(folder)
    return bundle


@dataclass(frozen=True)
class Topics:
    posts: str
    verdicts: str
    group: str
    settings: dict[str, Any]  # a config that uses them


def fresh_topics(kafka: Cluster, bundle: Path, partitions: int = 6) -> Topics:
    name = f"bench-{uuid.uuid4().hex[:8]}"
    inputs, verdicts = (kafka.create_topic(f"{name}.{kind}", partitions) for kind in ("posts", "verdicts"))
    settings = {
        "deployment": name,
        "model": {"path": bundle, "device": "cpu"},
        "kafka": {
            "bootstrap_servers": kafka.bootstrap_servers,
            "input_topics": [inputs],
            "verdict_topic": verdicts,
            "dead_letter_topic": kafka.create_topic(f"{name}.dead-letters"),
        },
    }
    return Topics(inputs, verdicts, f"modstream.{name}", settings)
