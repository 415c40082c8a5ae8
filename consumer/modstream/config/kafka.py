"""The `[kafka]` section."""

from modstream.config.base import Section


class KafkaSettings(Section):
    bootstrap_servers: str = "localhost:9092"
    input_topics: tuple[str, ...] = ("posts",)
    verdict_topic: str = "moderation.verdicts"
    dead_letter_topic: str = "moderation.dead-letters"
