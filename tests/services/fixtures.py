"""Fixtures for real Kafka and Redis on loopback."""
