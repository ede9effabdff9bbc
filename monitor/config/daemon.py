"""The `outputs` and `daemon` sections."""

from connectors.settings import Settings


class OutputSettings(Settings):
    """Where scores, alerts and reports go."""


class DaemonSettings(Settings):
    """Housekeeping of the daemon."""
