"""Escalate what nobody has acknowledged in time, and remind people of a loss that goes on growing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from monitor.alerts.incident import Change, Incident
from monitor.alerts.registry import LOSSES
from monitor.alerts.rules.silence import as_of
from monitor.alerts.wording import how_much
from monitor.clock import DAY, in_words, span
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.daemon.notifications.events import Event
from monitor.daemon.notifications.queuing import queue
from monitor.daemon.notifications.routing import carries, channel_of
from monitor.store import incidents
from monitor.store.database import Connection
from monitor.store.operators import handling
from monitor.store.operators.audit import Action, record_by_daemon
from monitor.store.operators.handling import Handling
from monitor.store.paging import pages
from monitor.store.paging.pages import Page
from monitor.store.register import names
from monitor.store.store import Store

# The amount is an estimate, which wavers. It has grown when it is this many times what people last heard,
_GROWN = 1.01
# and below this it has been revised, as by a ticket, so that growth counts from the new amount.
_REVISED = 0.9

# An incident that a channel has just been told of, and the words for that in the audit trail.
Told = tuple[Incident, str]


def follow_up(store: Store, now: int) -> None:
    """The messages, their audit entries and the clocks change in one transaction, so each happens once."""
    site = store.site
    waiting = [
        (one, pages.waiting(channel_of(one), now - span(one.escalate_after)))
        for one in site.notifications
        if one.escalate_after
    ]
    unheard = [
        (one, pages.unheard(channel_of(one), now - span(one.remind_every)))
        for one in site.notifications
        if one.remind_every
    ]
    with store.reading() as connection:
        if not any(pages.any_is(connection, due) for _, due in (*waiting, *unheard)):
            return
    with store.transaction() as connection:
        escalated, reminded = list[Told](), list[Told]()
        for channel, due in waiting:
            escalated += _escalate(site, connection, channel, pages.take(connection, due), now)
        for channel, due in unheard:
            reminded += _remind(site, connection, channel, pages.take(connection, due), now)
        _record(connection, "escalate", escalated, now)
        # A leak may run for weeks, and hourly entries would bury what people did about it.
        lately = pages.reminded(connection, [incident.id for incident, _ in reminded], now - DAY)
        _record(connection, "remind", [told for told in reminded if told[0].id not in lately], now)


def _escalate(
    site: Site, connection: Connection, channel: AnyNotification, due: Sequence[Page], now: int
) -> Iterator[Told]:
    assert channel.escalate_after
    patience, former = span(channel.escalate_after), names.former(connection) if due else {}
    for page, incident, done in _outside_maintenance(site, connection, due):
        page.waiting = False
        # Missing product needs someone's eye even when the loss is over.
        stands = incident.cleared is None or incident.kind in LOSSES
        if stands and done.acknowledged is None and _is_for(site, former, channel, incident, done):
            for event in _escalation(connection, as_of(incident, now)):
                queue(connection, page, replace(event, reason="escalation"), now)
            yield incident, f"To {channel.name}, as nobody acknowledged it within {in_words(patience)}."
        pages.save(connection, [page])


def _escalation(connection: Connection, incident: Incident) -> list[Event]:
    if incident.cleared is None:
        return [Event.of(Change("raised", incident.raised, incident))]
    unresolved = bool(incidents.unresolved(connection, [incident.id]))
    end = Event.of(Change("cleared", incident.cleared, incident, unresolved=unresolved))
    # The raising tells the end too, for a channel that takes no clearings.
    return [replace(end, state="raised"), end]


def _remind(
    site: Site, connection: Connection, channel: AnyNotification, due: Sequence[Page], now: int
) -> Iterator[Told]:
    former = names.former(connection) if due else {}
    for page, incident, done in _outside_maintenance(site, connection, due):
        lost = max(incident.lost_m3 or 0, 0)
        if incident.cleared is not None:
            page.remind_from = None
        elif lost < _REVISED * page.lost_m3:
            page.remind_from, page.lost_m3 = now, lost
        elif lost > _GROWN * page.lost_m3 and _is_for(site, former, channel, incident, done):
            event, grown = Event.of(Change("raised", now, incident)), lost - page.lost_m3
            queue(connection, page, replace(event, reason="reminder", grown_m3=grown), now)
            yield incident, f"To {channel.name}: {how_much(grown, units=site.units)} since its last message."
        else:
            continue
        pages.save(connection, [page])


def _outside_maintenance(
    site: Site, connection: Connection, due: Sequence[Page]
) -> Iterator[tuple[Page, Incident, Handling]]:
    """The others stay due. Read after the pages are locked, so that no clearing can be overtaken."""
    found = incidents.with_links(site, connection, pages.unsuppressed(connection, due))
    by_id = {incident.id: incident for incident in found}
    handled = handling.handling_of(connection, list(by_id))
    for page in due:
        if incident := by_id.get(page.incident):
            yield page, incident, handled.get(page.incident, Handling())


def _is_for(
    site: Site, former: Mapping[str, str], channel: AnyNotification, incident: Incident, done: Handling
) -> bool:
    """A shelving counts until the daemon has ended it, which tells people anew."""
    is_shelved = done.shelved_until is not None
    return not is_shelved and carries(site, former, channel, incident.asset, incident.kind, incident.priority)


def _record(connection: Connection, action: Action, told: Sequence[Told], now: int) -> None:
    """One entry for an incident, however many channels were told."""
    notes = defaultdict(list)
    for incident, note in told:
        notes[incident.asset, incident.id].append(note)
    for (asset, key), own in notes.items():
        record_by_daemon(connection, now, action, asset, key, " ".join(own))
