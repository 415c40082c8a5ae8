"""Turns the bytes of a Kafka record into a post, a counted skip or the reason for a dead letter."""

from modstream.events.decoder import Decoder
from modstream.events.post import Post, RegistryUnavailable, Skip, Unreadable

__all__ = ["Decoder", "Post", "RegistryUnavailable", "Skip", "Unreadable"]
