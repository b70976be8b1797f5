"""How stays and homes are found."""

from processors.settings import Section


class VehicleSettings(Section):
    """How stays and homes are found."""
