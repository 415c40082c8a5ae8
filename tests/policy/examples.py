"""Posts, readings and records for the policy's tests."""

import csv
import itertools
import json
from pathlib import Path

import jsonschema

from modstream.events.post import Post
from modstream.inference.reading import Reading
from modstream.policy.calibration import Calibration, LabelCalibration
from modstream.verdict import Source, build_verdict

_SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
_NOUNS = ["garden", "river", "table", "window", "music", "coffee", "train", "paper", "winter", "market", "bridge"]


def texts(word, count):
    """Texts that differ after normalising, which numbered ones would not."""
    endings = itertools.islice(itertools.product(_NOUNS, repeat=4), count)
    return [f"that {word} in the {' '.join(ending)}" for ending in endings]


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_calibration(path, bundle, scores, positives, labels=("hate", "offensive")):
    sample = LabelCalibration(scores=scores, positives=positives, data="our posts")
    calibration = Calibration(
        model=bundle.fingerprint, normaliser=bundle.manifest.normaliser, labels=dict.fromkeys(labels, sample)
    )
    path.write_text(calibration.model_dump_json())
    return path


def fixed(hate=0.9, offensive=0.8, review=0.5):
    """`[policy.labels]` with thresholds that a test can reason about."""
    return {
        "hate": {"threshold": hate, "review_threshold": review},
        "offensive": {"threshold": offensive, "review_threshold": review},
    }


def reading(hate, offensive, normalised="some words", stage="model"):
    return Reading("scored", {"hate": hate, "offensive": offensive}, normalised, stage=stage)


def verdict(policy, number, hate, offensive, normalised="some words"):
    classification = policy.decide(reading(hate, offensive, normalised))
    return build_verdict(classification, Post(str(number), ""), Source("posts", 0, number))


def check_schema(name, record):
    schema = json.loads((_SCHEMAS / f"{name}.schema.json").read_text())
    jsonschema.validate(record, schema)
    if name != "feedback":
        assert record.keys() <= schema["properties"].keys(), "a field is missing from the published schema"
