"""How terminals are scored."""

from processors.settings import Section


class QualitySettings(Section):
    """How terminals are scored."""
