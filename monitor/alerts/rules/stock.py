"""Incidents from the balance's findings: how much, how fast, since when, and what to check first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.incident import Evidence, Incident, Kind
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.subject import Subject
from monitor.clock import DAY, HOUR, in_words
from monitor.config.inventory_rules import GAUGES, LINES
from monitor.config.site import BALANCE
from monitor.inventory.state import (
    CHART,
    DEAD,
    FAULTS,
    FINDINGS,
    FROZEN,
    JUMPY,
    METER,
    NO_LINE,
    PROBE,
    Finding,
)

_KINDS = (
    AlertKind("sudden_loss", "Sudden loss", "Product", loss=True),
    AlertKind("slow_loss", "Slow loss", "Product", loss=True, lasting=True),
    AlertKind("gain", "Gain", "Product", lasting=True),
    AlertKind("transfer_mismatch", "Transfer mismatch", "Product or meter", loss=True),
)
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
_NO_TABLE = "no table"


@dataclass
class StockRule(AssetRule):
    name = "stock"
    kinds = (*_KINDS, SENSOR_FAULT)

    subject: Subject
    # For each reported finding that has not ended: which of its occurrences that is, and its kind.
    reported: dict[str, tuple[int, Kind]] = field(default_factory=dict)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        return [cls(subject)] if warmup.balanced else []

    def under_way(self, warmup: Warmup) -> Iterator[Signal]:
        assert warmup.balanced
        time = int(warmup.times[-1])
        if problem := warmup.balanced.problem:
            message = f"The stock is not being judged: {problem}. Mend that, then restart or reload."
            evidence = (Evidence(BALANCE, "capacity table", None, None),)
            onset, asset = int(warmup.times[0]), self.subject.asset
            incident = Incident(asset, SENSOR_FAULT.name, "high", onset, time, message, evidence=evidence)
            yield Signal("begin", _NO_TABLE, time, incident)
        yield from self._begun_and_ended(warmup.balanced.findings, time)

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        assert analysis.balanced
        for time, findings in analysis.balanced.changes:
            yield from self._begun_and_ended(findings, time)
        time = int(analysis.times[-1])
        for number, finding in enumerate(analysis.balanced.findings if self.reported else ()):
            if (cause := f"balance {number}") in self.reported:
                yield Signal("update", cause, time, self._describe(number, finding, time))

    def _begun_and_ended(self, findings: Sequence[Finding], time: int) -> Iterator[Signal]:
        # The first is only a suspect.
        for number in range(1, FINDINGS):
            finding, cause = findings[number], f"balance {number}"
            same = cause in self.reported and finding.count == self.reported[cause][0]
            if cause in self.reported and not (finding.active and same):
                yield Signal("end", cause, time, self._describe(number, finding, time) if same else None)
                del self.reported[cause]
            if finding.active and cause not in self.reported:
                self.reported[cause] = (int(finding.count), _kind(number, finding))
                yield Signal("begin", cause, time, self._describe(number, finding, time))

    def _describe(self, number: int, finding: Finding, time: int) -> Incident:
        subject, kind = self.subject, self.reported[f"balance {number}"][1]
        if number == CHART:
            evidence = Evidence(BALANCE, "capacity table", None, None)
        elif number >= METER:
            evidence = subject.evidence(
                subject.layout.role_columns[LINES[number - METER][0]], math.nan, math.nan
            )
        else:
            column = subject.layout.columns_of(*(("temperature",) if number == PROBE else GAUGES))[0]
            evidence = subject.evidence(column, finding.observed, finding.expected)
        incident = Incident(subject.asset, kind, "medium", int(finding.onset), time, "", evidence=(evidence,))
        if kind == SENSOR_FAULT.name:
            return replace(incident, message=self._instrument(number, finding, evidence))
        lost = round(float(finding.lost), 3)
        tonnes = None if math.isnan(finding.density) else round(lost * float(finding.density), 3)
        message = self._meter(finding, evidence.field) if number >= METER else self._loss(kind, finding)
        priority = "high" if kind != "gain" and lost >= 0 else incident.priority
        return replace(incident, priority=priority, lost_m3=lost, lost_t=tonnes, message=message)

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

    def _meter(self, finding: Finding, meter: str) -> str:
        return (
            f"{meter} reads {abs(finding.rate):.1%} {'high' if finding.rate > 0 else 'low'} against the "
            f"gauge, which is beyond a meter's class. The tank holds {self._size(finding)} "
            f"{'less' if finding.lost > 0 else 'more'} than it accounts for since "
            f"{self.subject.when(finding.onset)}. Prove the meter. If it is sound, check the line-up."
        )

    def _loss(self, kind: Kind, finding: Finding) -> str:
        if finding.withdrawn:
            cause = "gauge" if finding.line == NO_LINE else "gauge and whether the meter is late"
            was = f"It was {self.subject.units.volume(finding.peak)} after {self.subject.when(finding.onset)}"
            return f"The difference went away, so no stock is missing. {was}. Check the {cause}."
        units, size, lost = self.subject.units, self._size(finding), finding.lost > 0
        since, length = self.subject.when(finding.onset), max(finding.latest - finding.onset, 1)
        hourly = units.hourly_rate(abs(finding.lost) / length * HOUR)
        if finding.stalled:
            meter = self.subject.layout.fields[self.subject.layout.role_columns[LINES[finding.line][0]]]
            what = f"{meter} has counted nothing since {since}, though the level moved as in a transfer. "
            what += f"The tank holds {size} {'less' if lost else 'more'} than the meters account for"
        elif kind == "transfer_mismatch":
            what = f"The tank holds {size} {'less' if lost else 'more'} than the meters account for"
            what += f", in the movement since {since}"
        elif kind == "slow_loss" or (length > DAY and (finding.ramp or finding.running)):
            daily = units.daily_rate(abs(finding.rate if finding.running else finding.lost / length * DAY))
            what = f"{size} {'lost' if lost else 'gained'} since about {since}, at {daily}"
            what += ", allowing for temperature"
        else:
            what = f"{size} {'lost' if lost else 'gained'} within {in_words(length)} after {since} ({hourly})"
            what += ", which no recorded transfer explains"
        return f"{what}. Standard error {units.volume(finding.error)}. {_CHECK_FIRST[kind]}"


def _kind(number: int, finding: Finding) -> Kind:
    if FAULTS <= number < METER:
        return SENSOR_FAULT.name
    if number >= METER or finding.line != NO_LINE:
        return "transfer_mismatch"
    if finding.lost < 0:
        return "gain"
    return "slow_loss" if finding.slow else "sudden_loss"
