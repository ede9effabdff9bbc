"""What has happened to incidents, as plain data for `monitor.daemon.commit.update_incidents`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.alerts.incident import Change, Incident
from monitor.store.database import Connection


@dataclass(frozen=True)
class Restatement:
    """A stored incident, with the priority that triage has settled on, or as it comes out of maintenance."""

    incident: Incident
    # Whether people are told. InfluxDB always is.
    page: bool
    # Why, for them. It follows the incident's message, and is not stored with it.
    note: str = ""
    # It has been closed, though nothing says that it has ended.
    unresolved: bool = False


@dataclass(frozen=True)
class IncidentUpdates:
    # Raised or cleared as it happens, so that people should hear of it.
    live: Sequence[Change] = ()
    # Raised or cleared in readings that were history by the time they were read.
    past: Sequence[Change] = ()
    # The latest figures of incidents that stay open.
    figures: Sequence[Incident] = ()
    revised: Sequence[Restatement] = ()
    # Raised again, as their shelving has ended.
    unshelved: Sequence[Change] = ()
    # They are a settlement's, which has the last word on each incident that it touches.
    settled: bool = False


# That function, for the layers below the daemon. It works inside the caller's transaction.
UpdateIncidents = Callable[[Connection, IncidentUpdates], None]
