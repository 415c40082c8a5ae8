import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

from modstream.stream.dead_letter import RestoredRecord
from tools.kafka_client import wait_until

ROOT = Path(__file__).parents[2]
DEAD_LETTER_SCHEMA = Draft202012Validator(json.loads((ROOT / "docs/schemas/dead-letter.schema.json").read_text()))


def with_fault(name):
    """A program for `Deployment.start`; the faults are in faulty.py."""
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from tests.service.faulty import run; run()"
    return sys.executable, "-c", start, name


def record(value, *, topic="posts", partition=0, offset=0, key=None, headers=()):
    value = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    return RestoredRecord(topic, partition, offset, key, value, list(headers))


def ids(verdicts):
    return sorted(int(verdict["post_id"]) for verdict in verdicts)


def wait_for_commit(deployment, total):
    wait_until(lambda: deployment.committed() == total, f"{total} records to be committed")


def only_error(result):
    """The message of a command that failed on the user's mistake."""
    assert result.returncode == 2, result.stderr
    (message,) = [line for line in result.stderr.splitlines() if not line.startswith("{")]  # the rest is the log
    assert message.startswith("error: ")
    return message
