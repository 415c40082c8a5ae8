"""Kafka: bytes in and bytes out, at least once. Nothing here knows of models or policy."""
