"""One notice out of all the events that wait."""

import hashlib
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from zoneinfo import ZoneInfo

from connectors.sinks.notice import Notice
from connectors.words import counted, printable
from monitor.alerts.registry import LOSSES
from monitor.alerts.wording import KIND_NAMES, PRIORITIES, how_much
from monitor.config.site import Site
from monitor.daemon.notifications.events import Event

# In a flood, the worst few are told in full and the next in a line each.
_IN_FULL, _LISTED = 3, 15
WEBHOOK_VERSION = 1


def notice_of(events: Sequence[Event], site: Site, console: str | None) -> Notice:
    # An incident that has come and gone meanwhile is told once. It counts as new all the same.
    latest = {event.id: event for event in events}
    new = {event.id for event in events if event.state == "raised" and not latest[event.id].withdrawn}
    ranked = sorted(
        latest.values(),
        key=lambda event: (event.id not in new, event.id in new or not event.unresolved, *_severity(event)),
    )
    worst = ranked[0]

    title = _headline(worst, worst.id in new, site)
    if len(ranked) > 1:
        title += f", and {counted(len(ranked) - 1, 'other incident')}"
    paragraphs = [_in_full(event, event.id in new, site, console) for event in ranked[:_IN_FULL]]
    paragraphs.append(
        "\n".join(_headline(event, event.id in new, site) for event in ranked[_IN_FULL:_LISTED])
    )
    if rest := Counter(KIND_NAMES[event.kind].lower() for event in ranked[_LISTED:]):
        kinds = ", ".join(f"{count} {kind}" for kind, count in rest.most_common())
        paragraphs.append(f"And {rest.total()} more: {kinds}. {console or 'The console has them all.'}")
    text = "\n\n".join(filter(None, paragraphs))

    key = hashlib.sha256(repr(list(events)).encode()).hexdigest()[:32]
    data = {"version": WEBHOOK_VERSION, "title": title, "events": [asdict(event) for event in events]}
    if not new:
        return Notice(key, title, text, "warning" if worst.unresolved else "relief", data)
    return Notice(key, title, text, "urgent" if worst.priority == "high" else "warning", data)


def _severity(event: Event) -> tuple[int, bool, float]:
    return PRIORITIES.index(event.priority), event.kind not in LOSSES, -abs(event.lost_m3 or 0)


def _headline(event: Event, new: bool, site: Site) -> str:
    label = event.priority.upper() if new else "Withdrawn" if event.withdrawn else _ending(event).capitalize()
    size = f" ({how_much(event.lost_m3, units=site.units)})" if event.lost_m3 else ""
    aside = ", back from the shelf" if event.unshelved else ""
    if new and event.cleared:
        aside = f", since {_ending(event)}"
    return f"{label}: {KIND_NAMES[event.kind].lower()} on {printable(event.asset)}{size}{aside}"


def _ending(event: Event) -> str:
    return "closed unresolved" if event.unresolved else "cleared"


def _in_full(event: Event, new: bool, site: Site, console: str | None) -> str:
    times = f"Raised {_local(event.raised, site.zone)}"
    if event.cleared:
        times += f", {_ending(event)} {_local(event.cleared, site.zone)}"
    where = f"{console}/incidents/{event.id}" if console else f"Incident {event.id}"
    return f"{_headline(event, new, site)}\n{printable(event.message)}\n{times}.\n{where}"


def _local(time: str, zone: ZoneInfo) -> str:
    return f"{datetime.fromisoformat(time).astimezone(zone):%Y-%m-%d %H:%M %Z}"


def test_notice() -> Notice:
    title = "Test of tankwatch's notifications"
    data = {"version": WEBHOOK_VERSION, "title": title, "events": []}
    return Notice(uuid.uuid4().hex, title, "This channel works. Nothing is wrong.", "relief", data)
