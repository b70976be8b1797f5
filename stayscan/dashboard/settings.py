"""Who may use the dashboard and the API."""

from processors.settings import Section


class DashboardSettings(Section):
    """Who may use the dashboard and the API."""
