"""An incident that proves to have been no fault."""

from dataclasses import replace

from monitor.alerts.incident import Change, Incident
from monitor.alerts.subject import dated
from monitor.config.site import Site


def withdrawal(site: Site, incident: Incident, lost: float | None, reason: str, time: int) -> Change:
    """It keeps no amount."""
    since = dated(incident.onset, site.zone)
    if lost:
        size = f"{site.units.volume(abs(lost))} {'short' if lost > 0 else 'over'}"
        message = f"{reason}. The stock had seemed {size} after {since}."
    else:
        message = f"{reason}. It had seemed to begin at {since}."
    cleared = incident.cleared or max(time, incident.raised)
    incident = replace(incident, cleared=cleared, message=message, lost_m3=None, lost_t=None)
    return Change("cleared", time, incident, withdrawn=True)
