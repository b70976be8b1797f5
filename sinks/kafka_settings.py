"""How to sign in to Kafka."""

from processors.settings import Section


class KafkaSecurity(Section):
    """How to sign in to Kafka."""
