"""The table of incidents, as `alerts.csv` and `tankwatch alerts` give it."""

import csv
import io
from collections.abc import Iterable

from monitor.alerts.incident import Incident
from monitor.clock import iso
from monitor.spreadsheet import as_text

COLUMNS = ("id", "asset", "kind", "priority", "onset", "raised", "cleared", "lost_m3", "lost_t", "message")


def alerts_csv(incidents: Iterable[Incident]) -> str:
    """Oldest first."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(map(_row, sorted(incidents, key=lambda item: (item.raised, item.asset, item.kind))))
    return text.getvalue()


def _row(incident: Incident) -> tuple[object, ...]:
    return (
        incident.id,
        as_text(incident.asset),
        incident.kind,
        incident.priority,
        iso(incident.onset),
        iso(incident.raised),
        None if incident.cleared is None else iso(incident.cleared),
        incident.lost_m3,
        incident.lost_t,
        as_text(incident.message),
    )
