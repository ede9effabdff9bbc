"""The `outputs` and `daemon` sections."""

from datetime import timedelta
from typing import Literal

from connectors.settings import Duration, Name, Settings
from connectors.sinks.influxdb.settings import InfluxSettings


class OutputSettings(Settings):
    """Where scores, alerts and reports go."""

    influxdb: InfluxSettings | None = None
    """Left out, everything else works, and nothing is queued for it."""


class DaemonSettings(Settings):
    """Housekeeping of the daemon."""

    worker: Name | None = None
    """The `worker` tag of `tankwatch_health`. Defaults to the host's name."""
    keep_readings: Duration = timedelta(days=730)
    """How far back from an asset's latest reading its readings are kept. Monthly reports need 62d.
    Tickets need `movements.window`, `due` and 7d more."""
    keep_rejected: Duration = timedelta(days=30)
    """How long rejected rows are kept, and messages for an output that has left the config."""
    only_listed_assets: bool = False
    """Set aside the readings of any name that `assets` and `groups` do not list. That ends the watch on an
    established tank too."""
    log_format: Literal["text", "json"] = "text"
    """One line an event on standard error: `text` with key=value pairs, or `json`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds a line for each batch."""
