"""Which channels hear of which changes."""

import json
from collections.abc import Iterable
from dataclasses import asdict

from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.incidents.incident import Change
from monitor.notify.events import Event


def channel_of(notification: AnyNotification) -> str:
    return f"notify:{notification.name}"


def route(site: Site, changes: Iterable[Change]) -> list[tuple[str, str]]:
    """Outbox channels and bodies. A clearing goes to every channel, since each knows what it has told."""
    return [
        (channel_of(notification), json.dumps(asdict(Event.of(change))))
        for change in changes
        for notification in site.notifications
        if change.state == "cleared" or change.incident.priority in notification.priorities
    ]
