import subprocess
import sys
from datetime import UTC, datetime

import pytest

from modstream.config import load_config
from modstream.errors import UserError
from modstream.events import Post, Skip
from tests.events.decoding import decode, decoder

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


def test_a_64_bit_id_keeps_every_digit():
    assert decode({"id": 2**64 - 1, "text": "hello"}) == Post("18446744073709551615", "hello")


def test_every_configured_path_is_read():
    event = {"post": {"key": "p1", "title": "a", "body": "b", "v": 3, "at": 1767355200, "lang": "en"}, "by": {"id": 7}}
    post = decode(
        event,
        id="post.key",
        text="post.[title, subtitle, body]",
        revision="post.v",
        event_time="post.at",
        language="post.lang",
        passthrough={"author": "by.id", "room": "room", "tenant": "$header.tenant"},
        headers=[("tenant", b"old"), ("tenant", b"eu")],
    )
    assert post == Post("p1", "a\nb", 3, NOON, "en", {"author": 7, "room": None, "tenant": "eu"})


@pytest.mark.parametrize(
    "time",
    [
        1767355200,
        1767355200.0,
        1767355200_000,
        "1767355200000",
        1767355200_000_000,
        1767355200_000_000_000,
        "2026-01-02T12:00:00Z",
        "2026-01-02T13:00:00+01:00",
        "2026-01-02 12:00:00",
        "Fri Jan 02 12:00:00 +0000 2026",
    ],
)
def test_times_come_in_many_forms(time):
    assert decode({"id": 1, "text": "a", "at": time}, event_time="at").event_time == NOON


@pytest.mark.parametrize("time", ["soon", "0001-01-01T00:00:00+23:00", 1e300, -(10**19), True, [], ""])
def test_a_bad_time_costs_only_the_time(time):
    assert decode({"id": 1, "text": "a", "at": time}, event_time="at") == Post("1", "a")


@pytest.mark.parametrize(
    ("value", "setting"),
    [
        ({"id": 1, "body": "secret"}, "input.text"),
        ({"id": 1, "text": {"en": "secret"}}, "input.text"),
        ({"post_id": 1, "text": "secret"}, "input.id"),
        ({"id": 1.5e20, "text": "secret"}, "input.id"),
        (["secret"], "input.id"),
        (b"secret", "input.format"),
        (b"\x00\x00\x00\x00\x01\x0csecret", "input.format"),
        ('{"id": 1, "text": "secret"}'.encode("utf-16-le"), "input.format"),
    ],
)
def test_a_record_of_another_shape_names_the_setting_and_not_the_text(value, setting):
    unreadable = decode(value)
    assert unreadable.setting == setting
    assert "secret" not in repr(unreadable)


@pytest.mark.parametrize("path", ["body", "a.body", "title || body", "[title, body]", "a.[title, b]", "parts[].text"])
def test_an_unreadable_text_keeps_the_id(path):
    unreadable = decode({"id": 1, "a": {}, "text": "secret"}, text=path)
    assert (unreadable.reason, unreadable.setting, unreadable.post) == ("missing_field", "input.text", Post("1", ""))


def test_a_function_given_the_wrong_type_does_not_quote_the_post():
    unreadable = decode({"id": 1, "parts": ["secret", None]}, text="join(' ', parts)")
    assert (unreadable.reason, unreadable.setting) == ("invalid_field", None)
    assert "secret" not in repr(unreadable)


def test_a_topic_overrides_only_what_it_sets():
    both = decoder(id="key", text="body", topics={"chat": {"text": "message"}})
    assert both.decode("chat", None, b'{"key": 1, "message": "a"}') == Post("1", "a")
    assert both.decode("posts", None, b'{"key": 1, "body": "b"}') == Post("1", "b")
    assert both.decode("chat", None, b'{"key": 1}').setting == 'input.topics."chat".text'
    assert both.decode("chat", None, b'{"message": "a"}').setting == "input.id"


def test_rules_mark_deletes_and_skips():
    rules = {"deleted": "action == 'remove'", "skip": "type != 'post'"}
    assert decode({"type": "post", "action": "remove", "id": 1}, **rules) == Post("1", "", deleted=True)
    assert decode({"type": "like"}, **rules) == Skip("not_a_post")
    assert decode({"type": "post", "id": 1, "text": "a"}, **rules) == Post("1", "a")


@pytest.mark.parametrize("flag", [False, "false", "False", "0", 0, None, ""])
def test_no_spelling_of_false_deletes_a_post(flag):
    assert decode({"id": 1, "text": "a", "gone": flag}, deleted="gone") == Post("1", "a")


def test_a_tombstone_deletes_the_post_that_its_key_names():
    assert decode(None, key=b"17") == Post("17", "", deleted=True)
    assert decode(None, key=b"17", tombstones="skip") == Skip("tombstone")
    assert decode(None, key=b"17", preset="reddit", tombstones="delete").deleted


@pytest.mark.parametrize("key", [None, b"", b"\x00\x00\x00\x00\x01\x02", b"\xff", b'{"id": 17}'])
def test_a_tombstone_whose_key_is_no_id_is_skipped(key):
    assert decode(None, key=key) == Skip("tombstone")


def test_plain_text_takes_its_id_from_the_key_a_header_or_the_content():
    assert decode(b'{"a', key=b"k", format="text") == Post("k", '{"a')
    assert decode(b"a", format="text", id="$header.post", headers=[("post", b"9")]) == Post("9", "a")
    assert decode(b"a", format="text").id == decode(b"a", format="text").id != decode(b"b", format="text").id


def test_a_record_one_byte_over_the_limit_is_refused_and_blames_no_setting():
    value = b'{"id":1,"text":"a"}'
    assert decode(value, max_record_bytes=len(value)) == Post("1", "a")
    unreadable = decode(value, max_record_bytes=len(value) - 1)
    assert (unreadable.reason, unreadable.setting) == ("too_large", None)
    assert "input.max_record_bytes is 18" in unreadable.detail


def test_nesting_is_read_up_to_the_limit():
    def nested(levels):
        return b'{"id":1,"text":"a","x":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"

    assert decode(nested(1024)) == Post("1", "a")
    for levels in (1025, 400_000):
        assert (decode(nested(levels)).reason, decode(nested(levels)).setting) == ("too_deep", None)


def test_an_event_cannot_inflate_its_verdict():
    assert decode({"id": 1, "text": "a", "bio": "b" * 5000}, passthrough={"bio": "bio"}).context == {"bio": None}
    assert decode({"id": "1" * 1025, "text": "a"}).reason == "invalid_field"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('text = "post-body"', "input.text: 'post-body' is not JMESPath"),
        ('text = "concat(a, b)"', r"no function concat\(\)"),
        ('text = "join(a)"', r"join\(\) takes 2"),
        ('format = "avro"', "needs input.registry.url"),
        ('topics.a.format = "protobuf"', "needs input.registry.url"),
        ('format = "text"\npreset = "x"', "has none"),
        ('preset = "twitter"', "twitter-v1"),
        ('topics.a.txt = "b"', "Did you mean input.topics.a.text"),
        ('registry.username = "u"', "exactly one of password and password_file"),
        ('registry.url = "https://u:hunter2@registry"', "username and password"),
    ],
)
def test_a_wrong_setting_is_refused_at_the_start(tmp_path, toml, message):
    (tmp_path / "config.toml").write_text(f"[input]\n{toml}")
    with pytest.raises(UserError, match=message) as raised:
        load_config(tmp_path / "config.toml")
    assert "hunter2" not in str(raised.value)


def test_json_input_loads_no_registry_client():
    script = "import sys; from tests.events.decoding import decode; decode({}); print('confluent_kafka' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
