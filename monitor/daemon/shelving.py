"""Shelving is for a time. What is still open afterwards needs attention anew, as in ISA-18.2."""

from monitor.daemon.notifications.routing import route_return
from monitor.store import incidents, outbox
from monitor.store.operators import handling
from monitor.store.operators.audit import Entry, record
from monitor.store.store import Store

_NOTE = "Its time was up, and it is still open."


def bring_back(store: Store, now: int) -> None:
    """Each such incident becomes unacknowledged, and people are told of it, once."""
    with store.reading() as connection:
        due = handling.shelving_over(connection, now)
    for key in due:
        with store.transaction() as connection:
            if not handling.end_shelving(connection, key, now):
                continue
            found = incidents.by_id(connection, key)
            still_open = [found] if found and found.cleared is None else []
            for incident in incidents.with_links(connection, still_open):
                handling.forget_acknowledgement(connection, key)
                entry = Entry(now, "tankwatch", "daemon", "unshelve", incident.asset, key, None, None, _NOTE)
                record(connection, entry)
                incidents.mark_told(connection, [key])
                for channel, body in route_return(store.site, incident, now):
                    outbox.put(connection, channel, body)
