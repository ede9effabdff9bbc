"""What an operator can do. Each action is stored with its entry in the audit trail, or not at all."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from connectors.errors import UserError
from connectors.words import some_of
from monitor.alerts.incident import Incident
from monitor.alerts.registry import ADOPTABLE, LOSSES
from monitor.alerts.rules.silence import is_source_silence
from monitor.alerts.wording import KIND_NAMES
from monitor.clock import DAY
from monitor.config.console import Role
from monitor.ingest.tickets.table import TicketBatch
from monitor.ingest.tickets.ticket import Ticket
from monitor.operations.assets import stored_asset
from monitor.operations.errors import NotApplicable, NotFound
from monitor.operations.incidents import stored_incident
from monitor.operations.movements.entry import screened
from monitor.operations.movements.listing import places_of
from monitor.operations.rights import require
from monitor.operations.times import shown
from monitor.operations.views.incidents import VerdictView
from monitor.operations.views.movements import EnteredView
from monitor.store.assets import named
from monitor.store.database import Connection, now, storable
from monitor.store.incidents import request_acceptance
from monitor.store.maintenance import windows
from monitor.store.operators import handling, verdicts
from monitor.store.operators.audit import Action, Entry, Via, record
from monitor.store.operators.verdicts import Verdict
from monitor.store.paging import pages
from monitor.store.settlement import tickets
from monitor.store.store import Store

LONGEST_NAME, LONGEST_NOTE, LONGEST_SHELVING_DAYS = 256, 2000, 31


@dataclass(frozen=True)
class ReportedEvent:
    """Something that happened to an asset, whether or not an incident was raised. Both ends belong to it."""

    asset: str
    start: int
    end: int
    real: bool = True
    note: str = ""


class Operator:
    def __init__(self, store: Store, who: str, via: Via, role: Role = "supervisor") -> None:
        self.store, self.who, self.via = store, checked_text(who, "name", LONGEST_NAME), via
        self.role = role
        if not self.who:
            raise UserError("give your name, for the audit trail")

    def acknowledge(self, incident_ids: Sequence[str], note: str = "") -> None:
        if not incident_ids:
            raise UserError("choose at least one incident to acknowledge")
        with self.store.transaction() as connection:
            for key in sorted(set(incident_ids)):
                self._record(connection, "acknowledge", stored_incident(connection, key), note)
                handling.acknowledge(connection, key, self.who, now())

    def shelve(self, incident_id: str, until: int, note: str = "") -> None:
        if until <= now():
            raise UserError(f"{shown(until, self.store.site)} has passed; shelve until a later time")
        if until > now() + LONGEST_SHELVING_DAYS * DAY:
            raise UserError(f"shelve for {LONGEST_SHELVING_DAYS} days at most, so that it is not forgotten")
        with self._on_open(incident_id, "shelve") as (connection, incident):
            handling.shelve(connection, incident.id, until)
            self._record(connection, "shelve", incident, note, end=until)

    def unshelve(self, incident_id: str, note: str = "") -> None:
        with self._on_open(incident_id, "unshelve") as (connection, incident):
            if incident.id not in handling.shelved(connection, now()):
                raise NotApplicable("this incident is not shelved")
            handling.shelve(connection, incident.id, None)
            handling.forget_acknowledgement(connection, incident.id)
            pages.restart_escalation(connection, incident.id, now())
            self._record(connection, "unshelve", incident, note)

    def accept(self, incident_id: str, note: str = "") -> Action:
        """Gives what accepting means for this incident."""
        with self._on_open(incident_id, "accept") as (connection, incident):
            if is_source_silence(incident.kind, incident.priority):
                raise NotApplicable("a whole source is silent; mend it, or take it out of the config")
            if incident.kind not in (*ADOPTABLE, "silence"):
                what = "loss" if incident.kind in LOSSES else KIND_NAMES[incident.kind].lower()
                raise NotApplicable(f"a {what} is never the new normal; acknowledge or shelve it instead")
            action: Action = "take_out_of_service" if incident.kind == "silence" else "accept"
            self._record(connection, action, incident, note)
            # First, as it locks the asset, which a commit locks first too.
            if incident.kind == "silence":
                reason = checked_text(note, "note", LONGEST_NOTE) or "Its silence was accepted"
                windows.add_until_reading(connection, incident.asset, incident.onset, reason, self.who)
            request_acceptance(connection, incident)
            handling.acknowledge(connection, incident.id, self.who, now())
        return action

    def mark(self, incident_id: str, real: bool, note: str = "") -> None:
        """Give a verdict on an incident."""
        with self.store.transaction() as connection:
            incident = stored_incident(connection, incident_id)
            # An incident about a whole source has no asset of its own.
            so_far = [asset.last_time for asset in named(connection, [incident.asset]).values()]
            end = max([incident.raised, *so_far]) if incident.cleared is None else incident.cleared
            event = ReportedEvent(incident.asset, incident.onset, end, real, note)
            self._give(connection, self._verdict(event, incident.id))

    def report(self, events: Sequence[ReportedEvent]) -> list[VerdictView]:
        """Give a verdict on each of these windows, which `check_event` has passed, or on none."""
        require(self.role, "mark_real")
        given = [self._verdict(event, None) for event in events]
        subjects = [verdict.subject for verdict in given]
        with self.store.transaction() as connection:
            before = verdicts.about(connection, subjects)
            for verdict in given:
                old = before.get(verdict.subject)
                if old is None or (old.real, old.note) != (verdict.real, verdict.note):
                    self._give(connection, verdict)
            after = verdicts.about(connection, subjects)
        return [VerdictView.model_validate(after[subject]) for subject in subjects]

    def withdraw(self, verdict_id: int, note: str = "") -> VerdictView:
        with self.store.transaction() as connection:
            if verdict := verdicts.by_id(connection, verdict_id):
                verdicts.withdraw(connection, verdict)
                self._record(connection, "withdraw_verdict", verdict, note, verdict.start, verdict.end)
                return VerdictView.model_validate(verdict)
        raise NotFound(f"there is no verdict {verdict_id}; it may have been changed or withdrawn")

    def enter_tickets(self, batch: TicketBatch, note: str = "", *, only_new: bool = False) -> EnteredView:
        """Takes the sound ones, and hands back the rest. `only_new` refuses a number that is in use."""
        require(self.role, "enter_ticket")
        batch, note = screened(self.store, batch), checked_text(note, "note", LONGEST_NOTE)
        places = set(places_of(self.store))
        with self.store.transaction() as connection:
            count = tickets.add(connection, batch.tickets, by=self.who)
            histories = tickets.histories(connection, {ticket.id for ticket in batch.tickets})
            firsts = {versions[0].ticket.serial for versions in histories.values()}
            stored = (version.ticket for versions in histories.values() for version in versions)
            # Nobody else can add one until this transaction ends.
            new = heapq.nlargest(count, stored, key=lambda ticket: ticket.serial)[::-1]
            corrected = [ticket for ticket in new if ticket.serial not in firsts]
            if only_new and corrected:
                raise NotApplicable(
                    f"there is a ticket {corrected[0].id} already; correct that one, or give another number"
                )
            self._record_tickets(connection, new, firsts, places, note)
        counts = {"entered": count - len(corrected), "corrected": len(corrected)}
        return EnteredView.model_validate(
            counts | {"unchanged": len(batch.tickets) - count, "rejected": batch.rejected}
        )

    def entry(
        self,
        action: Action,
        asset: str,
        what: str,
        note: str,
        *,
        incident: str | None = None,
        start: int | None = None,
        end: int | None = None,
    ) -> Entry:
        """For the audit trail. No action is stored without one, so this is where the role is checked."""
        require(self.role, action)
        text = ": ".join(filter(None, (what, checked_text(note, "note", LONGEST_NOTE))))
        return Entry(now(), self.who, self.via, action, asset, incident, start, end, text)

    def _record_tickets(
        self, connection: Connection, new: Sequence[Ticket], firsts: set[int], places: set[str], note: str
    ) -> None:
        """One entry for each tank and action, so that a long file does not bury the trail."""
        alike: dict[tuple[Action, str], list[Ticket]] = defaultdict(list)
        for ticket in new:
            change: Action = "cancel_ticket" if ticket.is_cancelled else "correct_ticket"
            for place in sorted({ticket.origin, ticket.destination} & places) or [""]:
                alike["enter_ticket" if ticket.serial in firsts else change, place].append(ticket)
        for (action, place), own in alike.items():
            start, end = min(ticket.start for ticket in own), max(ticket.end for ticket in own)
            numbers = some_of([ticket.id for ticket in own], 5)
            record(connection, self.entry(action, place, numbers, note, start=start, end=end))

    @contextmanager
    def _on_open(self, incident_id: str, verb: str) -> Iterator[tuple[Connection, Incident]]:
        with self.store.transaction() as connection:
            incident = stored_incident(connection, incident_id)
            if incident.cleared is not None:
                cleared = shown(incident.cleared, self.store.site)
                raise NotApplicable(f"this incident cleared at {cleared}, so there is nothing to {verb}")
            yield connection, incident

    def _verdict(self, event: ReportedEvent, incident: str | None) -> Verdict:
        note = checked_text(event.note, "note", LONGEST_NOTE)
        return Verdict(event.asset, event.start, event.end, event.real, note, self.who, now(), incident)

    def _give(self, connection: Connection, verdict: Verdict) -> None:
        verdicts.give(connection, verdict)
        action: Action = "mark_real" if verdict.real else "mark_false"
        self._record(connection, action, verdict, verdict.note, verdict.start, verdict.end)

    def _record(
        self,
        connection: Connection,
        action: Action,
        about: Incident | Verdict,
        note: str,
        start: int | None = None,
        end: int | None = None,
    ) -> None:
        incident = about.id if isinstance(about, Incident) else about.incident
        record(connection, self.entry(action, about.asset, "", note, incident=incident, start=start, end=end))


def check_event(store: Store, event: ReportedEvent) -> ReportedEvent:
    """Refuses a window from which nothing could be learned."""
    asset, site = stored_asset(store, event.asset), store.site
    start, end = shown(event.start, site), shown(event.end, site)
    checked_text(event.note, "note", LONGEST_NOTE)
    if event.end < event.start:
        raise UserError(f"the window ends ({end}) before it starts ({start}); swap the two")
    if not len(store.series(asset.name, event.start, event.end + 1, limit=1)):
        first = min(store.series(asset.name, limit=1).readings.times.tolist(), default=asset.last_time)
        raise UserError(
            f"{asset.name} has no reading from {start} to {end}; widen the window "
            f"(its readings run from {shown(first, site)} to {shown(asset.last_time, site)})"
        )
    return event


def checked_text(text: str, what: str, longest: int) -> str:
    text = storable(text.replace("\r\n", "\n").strip())
    if len(text) > longest:
        raise UserError(f"the {what} has {len(text):,} characters; shorten it to {longest:,}")
    return text
