"""How a home gets its address."""

from processors.settings import Section


class GeocoderSettings(Section):
    """How a home gets its address."""
