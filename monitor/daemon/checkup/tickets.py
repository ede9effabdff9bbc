"""Try a source of tickets, and say where tanks and their tickets cannot meet."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress

from connectors.errors import Unavailable, UserError
from connectors.sources.base import SourceSettings, StreamSettings
from connectors.words import counted, printable, some_of
from monitor.clock import iso, span
from monitor.config.site import Site
from monitor.daemon.checkup.result import CheckResult
from monitor.ingest.tally import ProblemTally
from monitor.ingest.tickets.intake import TicketIntake
from monitor.ingest.tickets.table import known_places, naming_no_tank
from monitor.ingest.tickets.ticket import Ticket, in_force
from monitor.store.database import Database, now
from monitor.store.format import stored_format
from monitor.store.settlement import tickets

_SAMPLE_ROWS = 10_000


def check_tickets(site: Site) -> Iterator[CheckResult]:
    if not site.movements:
        return
    last_times = _last_readings(site)
    for source in site.ticket_sources:
        yield from _source(site, source, last_times)
    if not site.ticket_sources:
        ways = "typed or uploaded in the console, posted to the API, or given to `replay --movements`"
        yield CheckResult("tickets", "note", f"no source has `carries: movements`, so they must be {ways}")
    yield from _meeting(site, shared=not site.store.get_secret_value().startswith("sqlite"))
    if last_times:
        yield from _members(site, last_times, span(site.movements.due))
    elif site.groups:
        text = "the store has no readings yet; once it has, check again that each tank of a group is fed"
        yield CheckResult("groups", "note", text)


def _last_readings(site: Site) -> Mapping[str, int]:
    # A store that fails has its own line.
    with suppress(Unavailable, UserError), closing(Database(site.store.get_secret_value())) as database:
        if stored_format(database) is not None:
            with database.reading() as connection:
                return tickets.last_readings(connection, site)
    return {}


def _members(site: Site, last_times: Mapping[str, int], lag: int) -> Iterator[CheckResult]:
    """A group's stock is a sum, so it needs every member's readings."""
    cure = "and the group's stock is not known without; check the name, and that every worker has this store"
    for group, members in site.groups.items():
        part, latest = printable(f"group {group}"), max(last_times.get(tank, 0) for tank in members)
        if absent := [tank for tank in members if tank not in last_times]:
            text = f"this store has no reading of {some_of(absent)}, {cure}"
            yield CheckResult(part, "note", printable(text))
        elif behind := [tank for tank in members if last_times[tank] < latest - lag]:
            since = iso(max(last_times[tank] for tank in behind))
            text = f"this store has no reading of {some_of(behind)} since {since}, {cure}"
            yield CheckResult(part, "note", printable(text))
        else:
            yield CheckResult(part, "ok", f"its {len(members)} tanks and their tickets meet in this store")


def _meeting(site: Site, *, shared: bool) -> Iterator[CheckResult]:
    """Readings and tickets meet in the store, and a SQLite store has one worker."""
    if site.ticket_sources and not site.reading_sources:
        cure = "another worker must bring them to this store" if shared else "add a source of readings"
        yield CheckResult("tickets", "note" if shared else "FAILED", f"no source here gives readings; {cure}")
    for source in site.reading_sources:
        if site.groups and isinstance(source, StreamSettings) and not source.one_worker and not shared:
            text = (
                f"with a SQLite store, this must be the only worker in the consumer group of {source.name}."
                " Another would take some tanks to its own store, where they cannot meet the rest of their"
                " group or its tickets; for several workers, share one PostgreSQL store"
            )
            yield CheckResult("groups", "note", text)


def _source(site: Site, settings: SourceSettings, tanks: Collection[str]) -> Iterator[CheckResult]:
    part = f"source {settings.name}"
    try:
        sample = TicketIntake(site, settings).look(now(), _SAMPLE_ROWS)
    except (Unavailable, UserError) as error:
        yield CheckResult(part, "FAILED", str(error))
        return
    standing, problems = in_force(sample.tickets), ProblemTally()
    if sample.rejected and not sample.tickets:
        yield CheckResult(part, "FAILED", "no row that was tried is a ticket")
    elif standing:
        found = f"{counted(len(standing), 'ticket')} tried, such as {_described(standing[-1], site)}"
        yield CheckResult(part, "ok", printable(found))
    else:
        yield CheckResult(part, "ok", "no tickets yet")
    problems.set_aside(sample.rejected)
    for line in problems.rows_set_aside():
        yield CheckResult(part, "note", printable(line))
    # Before the first reading, the tanks are not known.
    if tanks and (strays := naming_no_tank(standing, known_places(site, tanks))):
        more = f" (and {len(strays) - 1:,} more)" if len(strays) > 1 else ""
        yield CheckResult(part, "note", printable(f"{strays[0].where}{more} {strays[0].reason}"))


def _described(ticket: Ticket, site: Site) -> str:
    """In full, which shows at a glance whether the unit and the zone are right."""
    units = site.units
    amount = (
        units.mass.in_full(ticket.mass_t) if ticket.mass_t else units.volume.in_full(ticket.volume_m3 or 0)
    )
    ends = f"from {ticket.origin or 'outside'} to {ticket.destination or 'outside'}"
    return f"{ticket.id}: {amount} {ends}, {iso(ticket.start)} to {iso(ticket.end)}"
