"""A store of 1,000 tanks with a year of history. Ten are judged for real, and copied under other names."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, case, insert, select

from benchmarks.accuracy.faults import depot_faults
from monitor.alerts.incident import Incident
from monitor.clock import DAY, HOUR, MINUTE
from monitor.config.loader import load_site
from monitor.daemon.embedded import ingest
from monitor.daemon.jobs.packing import pack_readings
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging.pipeline import Pipeline
from monitor.simulator.realistic.depot.site import Depot, simulate_depot
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.store import schema
from monitor.store.database import now
from monitor.store.maintenance import windows
from monitor.store.operators import verdicts
from monitor.store.operators.audit import Entry
from monitor.store.operators.schema import audit, handling
from monitor.store.settlement import tickets
from monitor.store.settlement.schema import entries, settlements
from monitor.store.settlement.schema import tickets as ticket_table
from monitor.store.store import open_store

DAYS, COPIES, INCIDENTS, AUDIT_ENTRIES = 365, 100, 20_000, 100_000
_METERED_TANKS, _OPEN, _WINDOWS = 4, 100, 1000
_PEOPLE = ("day shift", "late shift", "night shift", "supervisor", "accounts")
# Checkpoints are left out, since no page reads them.
_COPIED = (
    schema.assets.c.name,
    schema.readings.c.asset,
    schema.blocks.c.asset,
    schema.models.c.asset,
    schema.lessons.c.asset,
    settlements.c.pool,
    entries.c.pool,
)


def build(folder: Path) -> Path:
    """Gives its config. Six in ten tanks take tickets, and the others have meters."""
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=DAYS, hours=-2)
    depot = simulate_depot(days=DAYS, start=start, faults=depot_faults(0, DAYS))
    depot = depot.beside(simulate_realistic(_METERED_TANKS, DAYS, start=start))
    suffixes = [f"-{copy:02}" for copy in range(1, COPIES)]
    with open_store(load_site(depot.write(folder)[1])) as store:
        ingest(store, depot.readings())
        with store.transaction() as connection:
            tickets.add(connection, depot.tickets, by="accounts")
        settle(Pipeline(store))
        pack_readings(Pipeline(store))
        found, places = store.incidents(), [*depot.issued, *depot.config["groups"]]
        with store.transaction() as connection:
            _copy(connection, places, suffixes)
            tanks = [tank + suffix for tank in depot.issued for suffix in suffixes]
            _add_records(connection, found, tanks, Random(0))
    return _with_copies(depot, ["", *suffixes]).write(folder)[1]


def _with_copies(depot: Depot, suffixes: Sequence[str]) -> Depot:
    assets = {name + suffix: own for name, own in depot.config["assets"].items() for suffix in suffixes}
    groups = {
        name + suffix: [tank + suffix for tank in tanks]
        for name, tanks in depot.config["groups"].items()
        for suffix in suffixes
    }
    issued = {name + suffix: table for name, table in depot.issued.items() for suffix in suffixes}
    return replace(depot, config=depot.config | {"assets": assets, "groups": groups}, issued=issued)


def _copy(connection: Connection, places: Sequence[str], suffixes: Sequence[str]) -> None:
    def copy_rows(own: ColumnElement[bool], renamed: dict[Column[Any], ColumnElement[Any]]) -> None:
        table = next(iter(renamed)).table
        columns = [column for column in table.c if column is not ticket_table.c.serial]
        rows = select(*(renamed.get(column, column) for column in columns)).where(own)
        connection.execute(insert(table).from_select(columns, rows))

    ticket, last = ticket_table.c, tickets.last_serial(connection)
    for suffix in suffixes:
        for name in _COPIED:
            copy_rows(name.in_(places), {name: name + suffix})
        ends = {
            end: case((end.in_(places), end + suffix), else_=end)
            for end in (ticket.origin, ticket.destination)
        }
        copy_rows(ticket.serial <= last, {ticket.id: ticket.id + suffix, **ends})
    connection.execute(settlements.update().values(serial=tickets.last_serial(connection)))


def _scattered(found: Sequence[Incident], tanks: Sequence[str], chance: Random) -> Iterator[Incident]:
    """Exact copies would all be raised at once, as on no real site."""
    ended = [one for one in found if one.cleared is not None]
    for number in range(INCIDENTS):
        one, is_open = chance.choice(ended), number < _OPEN
        raised = now() - HOUR - chance.randrange((5 if is_open else DAYS - 30) * DAY)
        cleared = None if is_open else min(raised + (one.cleared or 0) - one.raised, now())
        onset = raised - (one.raised - one.onset)
        yield replace(one, asset=chance.choice(tanks), onset=onset, raised=raised, cleared=cleared)


def _add_records(
    connection: Connection, found: Sequence[Incident], tanks: Sequence[str], chance: Random
) -> None:
    incidents = list(_scattered(found, tanks, chance))
    connection.execute(
        insert(schema.incidents), [asdict(one) | {"id": one.id, "told": True} for one in incidents]
    )
    trail = []
    for one in incidents[_OPEN // 2 :]:
        who, time = chance.choice(_PEOPLE), one.raised + chance.randrange(60) * MINUTE
        trail.append(Entry(time, who, "console", "acknowledge", one.asset, one.id, None, None, "Dipped."))
        if one.cleared and chance.random() < 0.1:
            real = chance.random() < 0.5
            verdicts.give(
                connection, verdicts.Verdict(one.asset, one.onset, one.cleared, real, "", who, time, one.id)
            )
    seen = [{"incident": one.incident, "acknowledged": one.time, "acknowledged_by": one.who} for one in trail]
    connection.execute(insert(handling), seen)
    while len(trail) < AUDIT_ENTRIES:
        time, tank = now() - chance.randrange(DAYS * DAY), chance.choice(tanks)
        trail.append(
            Entry(time, chance.choice(_PEOPLE), "api", "enter_ticket", tank, None, time - HOUR, time, "")
        )
    connection.execute(insert(audit), [vars(one) for one in sorted(trail, key=lambda one: one.time)])
    for tank in chance.choices(tanks, k=_WINDOWS):
        start = now() + 7 * DAY - chance.randrange(DAYS * DAY)
        windows.add(
            connection,
            [tank],
            start,
            start + DAY,
            out_of_service=False,
            reason="Gauge check",
            who="supervisor",
        )
