"""Any record gives a post, a counted skip or a dead letter, which can be written out; never an exception."""

import json
import random

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.events import Post, Skip
from modstream.events.post import SKIP_REASONS, UNREADABLE_REASONS
from modstream.events.presets import PRESETS
from tests.events import samples
from tests.events.decoding import decoder
from tests.events.serialisers import FORMATS, serialise

EVERY_PATH = {
    "text": "[text, join('', parts || `[]`)]",
    "revision": "v",
    "event_time": "v",
    "language": "v",
    "deleted": "v > `1`",
    "passthrough": {"all": "@", "key": "$key"},
    "html": True,
}
DECODERS = [decoder(), decoder(format="text"), decoder(**EVERY_PATH), *(decoder(preset=name) for name in PRESETS)]
ODD_VALUES = [None, True, -1, 2**70, 1e308, float("nan"), "", "\ud800", "9" * 400, "²", [], [[]], [{}], {}, {"a": []}]

leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=()))
json_values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)
header_names = st.sampled_from(["ce_type", "ce_time", "ce_specversion", "__value_schema_id"])
headers = st.lists(st.tuples(header_names, st.none() | st.binary()), max_size=3)


def assert_sound(outcome):
    if isinstance(outcome, Skip):
        assert outcome.reason in SKIP_REASONS
    elif isinstance(outcome, Post):
        assert outcome.id
        assert type(outcome.id) is type(outcome.text) is str
    else:
        assert outcome.reason in UNREADABLE_REASONS
    orjson.dumps(outcome)


def damaged(value, chance):
    value = bytearray(value)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(value) + 1)
        value[start : start + chance.choice((0, 1, 1, 8))] = chance.randbytes(chance.randint(0, 2))
    return bytes(value)


def with_one_value_replaced(event):
    yield from ODD_VALUES
    if isinstance(event, dict):
        for name, value in event.items():
            yield {other: kept for other, kept in event.items() if other != name}
            yield from (event | {name: changed} for changed in with_one_value_replaced(value))
    elif isinstance(event, list):
        yield from ([changed] for changed in with_one_value_replaced(event[0]))
    elif isinstance(event, str) and event.startswith("{"):
        yield from map(json.dumps, with_one_value_replaced(json.loads(event)))


@settings(max_examples=200)
@given(key=st.none() | st.binary(), value=st.none() | st.binary(), headers=headers)
def test_any_bytes(key, value, headers):
    for each in DECODERS:
        assert_sound(each.decode("posts", key, value, headers))


@settings(max_examples=200)
@given(event=st.fixed_dictionaries({"id": st.integers() | json_values, "text": json_values, "v": json_values}))
def test_any_json_in_the_configured_fields(event):
    for each in DECODERS:
        assert_sound(each.decode("posts", None, json.dumps(event).encode()))


@pytest.mark.parametrize("source", samples.NEW_POSTS)
def test_a_real_event_with_any_one_value_of_the_wrong_type(source):
    options, build = samples.NEW_POSTS[source]
    decode = decoder(**options, passthrough={"all": "@"}).decode
    for event in with_one_value_replaced(build("a")):
        assert_sound(decode("posts", None, json.dumps(event).encode()))


@pytest.mark.parametrize("source", samples.NEW_POSTS)
def test_a_real_event_with_damaged_bytes(source):
    options, build = samples.NEW_POSTS[source]
    decode, value, chance = decoder(**options).decode, json.dumps(build("é 😀 <b>")).encode(), random.Random(1)
    for _ in range(1000):
        assert_sound(decode("posts", None, damaged(value, chance)))


@pytest.mark.parametrize("encoding", FORMATS)
def test_a_registry_record_with_damaged_bytes(registry, encoding):
    value, _ = serialise(registry.url, encoding, {"id": 1, "text": "é 😀"})
    decode = decoder(format=encoding, registry={"url": registry.url}, passthrough={"all": "@"}).decode
    chance = random.Random(1)
    for _ in range(1000):
        assert_sound(decode("posts", None, value[:5] + damaged(value[5:], chance)))
    for _ in range(30):
        assert_sound(decode("posts", None, damaged(value[:6], chance) + value[6:]))
        assert_sound(decode("posts", None, value[5:], [("__value_schema_id", damaged(value[:6], chance))]))
