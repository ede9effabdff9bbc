"""A balance's finding as an incident: how much, how fast, since when, and what to check first."""

import math
from dataclasses import dataclass

from monitor.alerts.incident import Evidence, Incident, Kind, Priority
from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.subject import Subject
from monitor.clock import DAY, HOUR, in_words
from monitor.inventory.state import CHART, DEAD, FAULTS, FROZEN, INLET, JUMPY, METER, NO_LINE, PROBE, Finding

# Stands in evidence where a field would.
CAPACITY_TABLE = "capacity table"
_INSTRUMENT_FAULTS = {
    DEAD: "{field} jumped from {expected} to {observed}, which no movement of product explains. "
    "Dip the tank to be sure, then check the gauge.",
    FROZEN: "{field} has stood at {observed} since {since}, though flow or temperature should have "
    "taken it to about {expected}. Check the gauge for a stuck float or a stale signal.",
    JUMPY: "{field} jumped from {expected} to {observed} and came back. Check the gauge. "
    "If it is sound, product was taken out and made up again: test for water.",
    PROBE: "{field} jumped from {expected} to {observed} and the level did not follow, so the product's "
    "temperature did not. Check the probe and its wiring.",
}
_OPEN_VALVE = (
    "{field} has stood at {observed} since {since}, though a valve is open. "
    "If product is moving, check the gauge for a stuck float or a stale signal."
)
_CHECK_FIRST: dict[Kind, str] = {
    "sudden_loss": "Check first: drain and sample valves, hoses and the bund, and who was at the tank.",
    "slow_loss": "Check first: whether the outlet or a drain is passing, then flanges, bund and tank floor.",
    "gain": "Check first: a passing inlet valve, water at the bottom, and the heating coil.",
    "transfer_mismatch": "Check first: the line-up for another open path, the meter and the delivery papers.",
}
_CHECK_TICKETS = (
    "Check first: the tickets against the delivery papers, then the line-up for another open path."
)


@dataclass(frozen=True)
class StockWording:
    subject: Subject
    # The finding is a settlement's.
    by_tickets: bool = False

    def incident(self, number: int, finding: Finding, kind: Kind, evidence: Evidence, time: int) -> Incident:
        lost = tonnes = None
        priority: Priority = "medium"
        if kind == SENSOR_FAULT.name:
            message = self._instrument(number, finding, evidence)
        else:
            lost, density = round(float(finding.lost), 3), float(finding.density)
            tonnes = None if math.isnan(density) else round(lost * density, 3)
            priority = "high" if kind != "gain" and lost >= 0 else priority
            is_bias = number >= METER
            message = self._bias(number - METER, finding, evidence) if is_bias else self._loss(kind, finding)
        asset, onset = self.subject.asset, int(finding.onset)
        return Incident(
            asset, kind, priority, onset, time, message, lost_m3=lost, lost_t=tonnes, evidence=(evidence,)
        )

    def _instrument(self, number: int, finding: Finding, evidence: Evidence) -> str:
        subject = self.subject
        if number == CHART:
            return (
                f"Near {subject.units.volume(finding.observed)}, the tank takes {abs(finding.expected):.1%} "
                f"{'more' if finding.expected > 0 else 'less'} for a change of level than its capacity table "
                "says. The balance allows for that. Check the table, and the tank for a tilt."
            )
        template = (
            _OPEN_VALVE if number == FROZEN and evidence.expected is None else _INSTRUMENT_FAULTS[number]
        )
        observed, expected = (
            subject.spelled(evidence.field, v) for v in (evidence.observed, evidence.expected)
        )
        since = subject.when(finding.onset)
        return template.format(field=evidence.field, since=since, observed=observed, expected=expected)

    def _size(self, finding: Finding) -> str:
        units, lost = self.subject.units, abs(round(finding.lost, 3))
        return units.volume(lost) + (
            "" if math.isnan(finding.density) else f" ({units.mass(round(lost * finding.density, 3))})"
        )

    def _holds(self, finding: Finding) -> str:
        is_group = self.subject.asset in self.subject.site.groups
        holder = f"The tanks of {self.subject.asset} hold" if is_group else "The tank holds"
        return f"{holder} {self._size(finding)} {'less' if finding.lost > 0 else 'more'}"

    def _short(self, finding: Finding) -> str:
        return f"{self._holds(finding)} than the {'tickets' if self.by_tickets else 'meters'} account for"

    def _bias(self, line: int, finding: Finding, meter: Evidence) -> str:
        off = f"{abs(finding.rate):.1%} {'high' if finding.rate > 0 else 'low'}"
        holds, since = self._holds(finding), self.subject.when(finding.onset)
        if self.by_tickets:
            return (
                f"Tickets for {'receipts' if line == INLET else 'shipments'} run {off} against the gauge, "
                f"which is beyond a meter's class. {holds} than they account for since {since}. "
                "Check the differences by counterparty under Movements, and the unit on the tickets."
            )
        return (
            f"{meter.field} reads {off} against the gauge, which is beyond a meter's class. {holds} than it "
            f"accounts for since {since}. Prove the meter. If it is sound, check the line-up."
        )

    def _loss(self, kind: Kind, finding: Finding) -> str:
        if finding.withdrawn:
            late = "the times on the tickets" if self.by_tickets else "whether the meter is late"
            cause = "gauge" if finding.line == NO_LINE else f"gauge and {late}"
            was = f"It was {self.subject.units.volume(finding.peak)} after {self.subject.when(finding.onset)}"
            return f"The difference went away, so no stock is missing. {was}. Check the {cause}."
        units, lost = self.subject.units, finding.lost > 0
        since, length = self.subject.when(finding.onset), max(finding.latest - finding.onset, 1)
        if finding.stalled and self.by_tickets:
            what = f"The level has moved as in a transfer since {since}, and no ticket has come. "
            what += self._short(finding)
        elif finding.stalled:
            meter = self.subject.layout.fields[self.subject.layout.meter_of(finding.line)]
            what = f"{meter} has counted nothing since {since}, though the level moved as in a transfer. "
            what += self._short(finding)
        elif kind == "transfer_mismatch":
            what = f"{self._short(finding)}, in the movement since {since}"
        elif kind == "slow_loss" or (length > DAY and (finding.ramp or finding.running)):
            daily = units.daily_rate(abs(finding.rate if finding.running else finding.lost / length * DAY))
            what = f"{self._size(finding)} {'lost' if lost else 'gained'} since about {since}, at {daily}"
            what += ", allowing for temperature"
        else:
            size, hourly = self._size(finding), units.hourly_rate(abs(finding.lost) / length * HOUR)
            what = f"{size} {'lost' if lost else 'gained'} within {in_words(length)} after {since} ({hourly})"
            what += f", which no {'ticket' if self.by_tickets else 'recorded transfer'} explains"
        check = _CHECK_TICKETS if self.by_tickets and kind == "transfer_mismatch" else _CHECK_FIRST[kind]
        return f"{what}. Standard error {units.volume(finding.error)}. {check}"


def kind_of(number: int, finding: Finding) -> Kind:
    if FAULTS <= number < METER:
        return SENSOR_FAULT.name
    if number >= METER or finding.line != NO_LINE:
        return "transfer_mismatch"
    if finding.lost < 0:
        return "gain"
    return "slow_loss" if finding.slow else "sudden_loss"
