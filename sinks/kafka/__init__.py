"""Reaching Kafka, its topics, and publishing to them."""
