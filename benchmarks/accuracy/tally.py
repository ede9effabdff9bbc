"""Set a simulated site's alerts against the faults that were planted in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchmarks.accuracy.faults import GRACE
from monitor.alerts.incident import Incident
from monitor.clock import DAY, HOUR, iso
from monitor.simulator.faults import Planted
from monitor.simulator.realistic.depot.site import Depot
from monitor.simulator.terminal import Terminal

# An amount that errs by more than this part is far off.
FAR_OFF = 0.5
YEAR = 365 * DAY


@dataclass(frozen=True)
class Outcome:
    fault: Planted
    # All of its tank or group that were raised while it lasted or within the grace, oldest first.
    alerts: Sequence[Incident]

    @property
    def found_by(self) -> list[Incident]:
        """If the fault moved stock, only the alerts that end with an amount in its direction."""
        lost = self.fault.lost_m3
        return [alert for alert in self.alerts if not lost or (alert.lost_m3 or 0) * lost > 0]

    @property
    def named(self) -> bool:
        """It was found, and its very first alert is of the right kind, on its own tank or its group."""
        return bool(self.found_by) and self.fault.shows_in(self.alerts[0], GRACE)

    @property
    def hours(self) -> float:
        return (self.found_by[0].raised - self.fault.start) / HOUR

    @property
    def error(self) -> float:
        """How far the amounts that were found are off together, as a part of the true one: 1 for a miss."""
        return abs(sum(alert.lost_m3 or 0 for alert in self.found_by) / self.fault.lost_m3 - 1)


@dataclass
class Tally:
    outcomes: list[Outcome] = field(default_factory=list)
    false: list[Incident] = field(default_factory=list)
    # Raised by a late or mistyped ticket, and withdrawn once that was put right.
    withdrawn: int = 0
    tank_years: float = 0
    # Those of them in which an alert is put down to a fault, and so cannot be false.
    years_of_faults: float = 0
    details: list[str] = field(default_factory=list)

    @property
    def false_rate(self) -> float:
        """A tank-year."""
        return len(self.false) / (self.tank_years - self.years_of_faults)

    def add(self, draw: str, terminal: Terminal, incidents: Sequence[Incident], tank_years: float) -> None:
        depot = terminal if isinstance(terminal, Depot) else None
        pool_of = depot.pool_of if depot else str
        standing = [one for one in incidents if not (depot and depot.came_of_a_slip(one))]
        standing.sort(key=lambda one: one.raised)
        outcomes, explained = [], set[str]()
        for fault in terminal.planted:
            # Inside a group, each side of a crossover has its own alert.
            twins = {other.asset for other in terminal.planted if other.start == fault.start} - {fault.asset}
            alerts = [
                one
                for one in standing
                if pool_of(one.asset) == pool_of(fault.asset)
                and one.asset not in twins
                and fault.start <= one.raised <= fault.end + GRACE
            ]
            explained |= {alert.id for alert in alerts}
            outcomes.append(Outcome(fault, alerts))
        false = [one for one in standing if one.id not in explained]
        self.outcomes += outcomes
        self.false += false
        self.withdrawn += len(incidents) - len(standing)
        self.tank_years += tank_years
        spans = {
            (tank, fault.start, fault.end + GRACE)
            for tank in terminal.table["tank"].unique()
            for fault in terminal.planted
            if pool_of(tank) == pool_of(fault.asset)
        }
        self.years_of_faults += sum(end - start for _, start, end in spans) / YEAR
        self.details += [f"{draw}: {line}" for outcome in outcomes for line in _flaws(outcome)]
        self.details += [f"{draw}: false: {_told(one)}" for one in false]


def _flaws(outcome: Outcome) -> Iterator[str]:
    fault = outcome.fault
    what = f"{fault.asset} {iso(fault.start)} {fault.kind}, {fault.lost_m3:.1f} m³"
    if not outcome.found_by:
        yield f"missed: {what}"
    elif not outcome.named:
        yield f"misnamed: {what}, as {_told(outcome.alerts[0])}"
    if outcome.found_by and fault.lost_m3 and outcome.error > FAR_OFF:
        yield f"far off: {what}, as {' and '.join(map(_told, outcome.found_by))}"


def _told(incident: Incident) -> str:
    return f"{incident.asset} {iso(incident.raised)} {incident.kind}: {incident.message}"
