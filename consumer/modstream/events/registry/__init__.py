"""Avro, Protobuf and JSON Schema records in Confluent's framing. Slow to import, so loaded only where configured."""

from modstream.events.registry.client import Registry

__all__ = ["Registry"]
