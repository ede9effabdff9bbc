"""The `console` section."""

from connectors.settings import Settings


class ConsoleSettings(Settings):
    """The web console, its API and the health endpoints."""
