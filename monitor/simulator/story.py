"""The terminal and the depot that the demo shows: what happens in them, and what was found."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from connectors.words import counted
from monitor.alerts.incident import Incident
from monitor.alerts.wording import how_much
from monitor.clock import DAY, HOUR, in_words
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.depot.layout import LAYOUT
from monitor.simulator.realistic.depot.paperwork import DUE_HOURS
from monitor.simulator.realistic.depot.site import Depot, simulate_depot
from monitor.simulator.realistic.design import DESIGNS, JET, TankDesign
from monitor.simulator.realistic.terminal import RealisticTerminal, simulate_realistic

# Long enough for a whole calendar month after the warm-up.
DAYS = 78
EVERY = timedelta(hours=2)
# The crossover runs between two tanks of jet fuel.
_TANKS = (*DESIGNS, *DESIGNS[:3], TankDesign(JET, 15, 14), *DESIGNS[4:])
_FAULTS = (
    PlannedFault("crossover", tank=8, day=DAYS - 19.3),
    PlannedFault("dead_gauge", tank=0, day=DAYS - 15.2),
    PlannedFault("slow_leak", tank=2, day=DAYS - 11.6, size=2),
    PlannedFault("silence", tank=10, day=DAYS - 9.4),
    PlannedFault("short_delivery", tank=4, day=DAYS - 6.3),
    PlannedFault("theft", tank=6, day=DAYS - 3.1),
    PlannedFault("gauge_error", tank=7, day=DAYS - 2.6),
    PlannedFault("frozen_gauge", tank=5, day=DAYS - 1.5),
)
_DEPOT_FAULTS = (
    PlannedFault("theft", tank=1, day=DAYS - 12.9, size=18),
    PlannedFault("short_delivery", tank=3, day=DAYS - 5.7),
    PlannedFault("unbooked_truck", tank=2, day=DAYS - 3.6),
)
# An alert may wait for tickets.
_GRACE = DAY + DUE_HOURS * HOUR


def demo_terminal(last: datetime, *, days_after: int = 0) -> RealisticTerminal:
    """The story ends with the reading at `last`, and the terminal may go on beyond it."""
    return simulate_realistic(_TANKS, DAYS + days_after, EVERY, faults=_FAULTS, start=_start(last))


def demo_depot(last: datetime) -> Depot:
    """The terminal, and beside it five tanks that have tickets in place of meters."""
    depot = simulate_depot(LAYOUT[:5], DAYS, EVERY, faults=_DEPOT_FAULTS, start=_start(last))
    return depot.beside(demo_terminal(last))


def _start(last: datetime) -> datetime:
    return last - timedelta(days=DAYS) + EVERY


def latest_reading_time(now: datetime) -> datetime:
    return now - (now - now.replace(hour=0, minute=0, second=0, microsecond=0)) % EVERY


def planted_and_found(depot: Depot, incidents: Sequence[Incident]) -> Iterator[str]:
    rows, explained = [("Tank", "Planted", "Found")], set()
    for fault in depot.planted:
        alerts = [incident for incident in incidents if fault.shows_in(incident, _GRACE)]
        explained |= {alert.id for alert in alerts}
        found = "nothing"
        if alerts:
            first = alerts[0]
            found = _sized(f"{first.kind} after {in_words(first.raised - fault.start)}", first.lost_m3)
        rows.append((fault.asset, _sized(fault.kind.replace("_", " "), fault.lost_m3), found))
    width = max(len(planted) for _, planted, _ in rows)
    for tank, planted, found in rows:
        yield f"  {tank}  {planted:{width}}  {found}"
    others = [incident for incident in incidents if incident.id not in explained]
    slips = sum(map(depot.came_of_a_slip, others))
    yield f"  {counted(slips, 'alert')} for late or mistyped tickets, which end when those are put right."
    yield f"  {counted(len(others) - slips, 'other alert')}."


def _sized(what: str, lost_m3: float | None) -> str:
    return f"{what}, {how_much(lost_m3)}" if lost_m3 else what
