"""The `notifications` and `reports` sections."""

from connectors.settings import Settings

AnyNotification = Settings


class ReportSettings(Settings):
    """Reconciliation reports."""
