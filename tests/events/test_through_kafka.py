import json

from tests.events.serialisers import serialise
from tools.kafka_client import Record, wait_until

ROW = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": "id", "type": "long"}, {"name": "title", "type": "string"}, {"name": "body", "type": "string"}],
}
ENVELOPE = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "op", "type": "string"},
        {"name": "before", "type": ["null", ROW]},
        {"name": "after", "type": ["null", "Row"]},
    ],
}


def test_a_posts_life_as_debezium_sends_it_in_avro(deployment, registry):
    def change(op, title, body="__debezium_unavailable_value"):
        row = {"id": 7, "title": title, "body": body}
        event = {"op": op, "before": row if op == "d" else None, "after": None if op == "d" else row}
        return Record(serialise(registry.url, "avro", event, schema=json.dumps(ENVELOPE))[0], key=b"7")

    life = [
        change("c", "hello", "you idiot"),
        change("u", "hello again"),  # the body still stands, so this must not clear the flag
        change("u", "you vermin"),
        change("u", "hello", "sorry"),
        change("d", "", ""),
        Record(None, key=b"7"),
    ]
    deployment.kafka.produce(deployment.posts, life)
    service = deployment.start(
        input={"format": "avro", "preset": "debezium", "text": "[title, body]", "registry": {"url": registry.url}}
    )
    wait_until(lambda: service.metric("modstream_records_total") == len(life), "every record")
    verdicts = deployment.kafka.read(deployment.verdicts)
    assert [(each["post_id"], each["status"], each["label"]) for each in verdicts] == [
        ("7", "scored", "offensive"),
        ("7", "scored", "hate"),
        ("7", "scored", "neither"),
        ("7", "deleted", None),
    ]
    assert service.metric("modstream_skipped_total") == 2
    assert deployment.kafka.size(deployment.dead_letters) == 0
