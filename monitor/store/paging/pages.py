"""What a channel has been told of an incident, and what it may yet be told."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, Connection, select, update

from monitor.alerts.incident import Incident
from monitor.store import incidents, schema
from monitor.store.database import in_parts, put_rows
from monitor.store.maintenance.suppressions import IS_SUPPRESSED
from monitor.store.operators.schema import audit
from monitor.store.paging.schema import pages

_PAGE, _INCIDENT = pages.c, schema.incidents.c


@dataclass
class Page:
    incident: str
    # The outbox channel.
    channel: str
    # The incident's id when the page began. Renaming its asset gives it another.
    first_id: str
    # How many have been queued.
    messages: int = 0
    # On a channel for escalations: when people were last told, and whether its time is still running.
    escalate_from: int | None = None
    waiting: bool = False
    # While a loss is open: when the channel last heard of it, and the amount that it heard.
    remind_from: int | None = None
    lost_m3: float = 0


def locked(connection: Connection, ids: Sequence[str]) -> dict[tuple[str, str], Page]:
    """By incident and channel. None of them escalates or reminds until this transaction ends."""
    query = select(pages).order_by(_PAGE.incident, _PAGE.channel).with_for_update()
    rows = (
        row for part in in_parts(ids) for row in connection.execute(query.where(_PAGE.incident.in_(part)))
    )
    return {(row.incident, row.channel): Page(*row) for row in rows}


def waiting(channel: str, since: int) -> ColumnElement[bool]:
    """Those that have waited to escalate since then or longer."""
    return (_PAGE.channel == channel) & _PAGE.waiting & (_PAGE.escalate_from <= since)


def unheard(channel: str, since: int) -> ColumnElement[bool]:
    """The open losses that the channel has not heard of since then."""
    return (_PAGE.channel == channel) & (_PAGE.remind_from <= since)


def any_is(connection: Connection, due: ColumnElement[bool]) -> bool:
    return connection.scalar(select(_PAGE.incident).where(due).limit(1)) is not None


def take(connection: Connection, due: ColumnElement[bool]) -> list[Page]:
    """What another worker holds is left to it, so nothing is done twice and no batch is deadlocked."""
    query = select(pages).where(due).order_by(_PAGE.incident).with_for_update(skip_locked=True)
    return [Page(*row) for row in connection.execute(query)]


def save(connection: Connection, changed: Iterable[Page]) -> None:
    put_rows(connection, pages, [asdict(page) for page in changed])


def restart_escalation(connection: Connection, incident: str, time: int) -> None:
    """For an incident that needs attention anew, without a message to say so."""
    own = update(pages).where(_PAGE.incident == incident, _PAGE.escalate_from.is_not(None))
    connection.execute(own.values(escalate_from=time, waiting=True))


def unsuppressed(connection: Connection, taken: Sequence[Page]) -> list[Incident]:
    parts = (_INCIDENT.id.in_(part) for part in in_parts([page.incident for page in taken]))
    return [incident for among in parts for incident in incidents.find(connection, among, ~IS_SUPPRESSED)]


def reminded(connection: Connection, ids: Sequence[str], since: int) -> set[str]:
    """Those with a reminder in the audit trail after then."""
    query = select(audit.c.incident).where(audit.c.action == "remind", audit.c.time > since)
    return {
        key for part in in_parts(ids) for key in connection.scalars(query.where(audit.c.incident.in_(part)))
    }
