"""Who may connect to the gateway, and its limits."""

from processors.settings import Section


class GatewaySettings(Section):
    """Who may connect to the gateway, and its limits."""
