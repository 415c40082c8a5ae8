"""Sends the demo's sample posts to the input topic until it is stopped."""

import json
import random
import sys
import time
import uuid
from importlib.resources import files
from pathlib import Path

from confluent_kafka import Producer

from modstream.config import load_config

POSTS_A_SECOND = 20
BROKEN_SHARE = 0.002  # enough to show on the dashboard, and too few to raise the alert

if __name__ == "__main__":
    kafka = load_config(Path(sys.argv[1])).kafka
    samples = (files("modstream") / "demo" / "posts.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in samples if line]
    producer = Producer({"bootstrap.servers": kafka.bootstrap_servers})
    while True:
        post_id = uuid.uuid4().hex
        event = json.dumps({"id": post_id, "text": random.choice(texts)}).encode()
        producer.produce(kafka.input_topics[0], event[:-2] if random.random() < BROKEN_SHARE else event, post_id)
        producer.poll(0)
        time.sleep(random.expovariate(POSTS_A_SECOND))
