"""Which channels hear of which changes."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

from monitor.alerts.incident import Change
from monitor.clock import iso
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.daemon.notifications.events import Event


def channel_of(notification: AnyNotification) -> str:
    return f"notify:{notification.name}"


def route(site: Site, changes: Iterable[Change]) -> list[tuple[str, str]]:
    """Outbox channels and bodies."""
    return [message for change in changes for message in _messages(site, Event.of(change))]


def route_unshelved(site: Site, changes: Iterable[Change]) -> list[tuple[str, str]]:
    """For incidents that are raised again as their shelving ends."""
    events = (replace(Event.of(change), unshelved=iso(change.time)) for change in changes)
    return [message for event in events for message in _messages(site, event)]


def _messages(site: Site, event: Event) -> list[tuple[str, str]]:
    """A clearing goes to every channel, since each knows what it has told."""
    return [
        (channel_of(notification), json.dumps(asdict(event)))
        for notification in site.notifications
        if event.state == "cleared" or event.priority in notification.priorities
    ]
