"""Fixtures for a real Apache Kafka."""
