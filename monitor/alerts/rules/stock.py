"""Incidents from the balance's findings: how much, how fast, since when, and what to check first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.incident import Evidence, Incident, Kind, Priority
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.subject import Subject, amount, spelled
from monitor.clock import DAY, HOUR, in_words
from monitor.config.site import BALANCE
from monitor.inventory.state import Finding, Tank

_KINDS = (
    AlertKind("sudden_loss", "Sudden loss", "Product", loss=True),
    AlertKind("slow_loss", "Slow loss", "Product", loss=True, lasting=True),
    AlertKind("gain", "Gain", "Product", lasting=True),
    AlertKind("transfer_mismatch", "Transfer mismatch", "Product or meter", loss=True),
)
_LOSSES = {kind.name for kind in _KINDS if kind.loss}
_STOCK_CAUSES = ("sudden", "slow", "mismatch")
_GAUGE_FAULTS = {
    "dead": "{field} jumped from {expected} to {observed}, which no movement of product explains. "
    "Dip the tank to be sure, then check the gauge.",
    "frozen": "{field} has stood at {observed} since {since}, though flow or temperature should have "
    "taken it to about {expected}. Check the gauge for a stuck float or a stale signal.",
    "jumpy": "{field} jumped from {expected} to {observed} and came back. Check the gauge. "
    "If it is sound, product was taken out and made up again: test for water.",
    "probe": "{field} jumped from {expected} to {observed} and the level did not follow, so the product's "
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
# In a tank that has not rested for this long, a difference is not the fault of any one transfer.
_ENDLESS_FLOW = 2 * DAY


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
        return self._begun_and_ended(warmup.balanced.tank, int(warmup.times[-1]))

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        assert analysis.balanced
        for time, tank in analysis.balanced.changes:
            yield from self._begun_and_ended(tank, time)
        yield from self._figures(analysis.balanced.tank, int(analysis.times[-1]))

    def _begun_and_ended(self, tank: Tank, time: int) -> Iterator[Signal]:
        for cause in (*_GAUGE_FAULTS, *_STOCK_CAUSES):
            finding: Finding = getattr(tank, cause)
            if cause in self.reported and not (finding.active and finding.count == self.reported[cause][0]):
                final = (
                    self._describe(tank, cause, time) if finding.count == self.reported[cause][0] else None
                )
                del self.reported[cause]
                yield Signal("end", cause, time, final)
            if finding.active and cause not in self.reported:
                self.reported[cause] = (int(finding.count), _kind(tank, cause))
                yield Signal("begin", cause, time, self._describe(tank, cause, time))

    def _figures(self, tank: Tank, time: int) -> Iterator[Signal]:
        for cause in self.reported:
            if cause in _STOCK_CAUSES:
                yield Signal("update", cause, time, self._describe(tank, cause, time))

    def _describe(self, tank: Tank, cause: str, time: int) -> Incident:
        finding: Finding = getattr(tank, cause)
        kind, subject = self.reported[cause][1], self.subject
        roles = ("temperature",) if cause == "probe" else ("level", "volume", "mass")
        evidence = subject.evidence(subject.layout.columns_of(*roles)[0], finding.observed, finding.expected)
        if cause == "mismatch":
            evidence = Evidence(
                BALANCE, "change of stock, m³", float(finding.observed), float(finding.expected)
            )
        priority: Priority = "high" if kind in _LOSSES and finding.lost >= 0 else "medium"
        incident = Incident(subject.asset, kind, priority, int(finding.onset), time, "", evidence=(evidence,))
        if cause in _GAUGE_FAULTS:
            values = {"observed": spelled(evidence.observed), "expected": spelled(evidence.expected)}
            template = (
                _OPEN_VALVE if cause == "frozen" and evidence.expected is None else _GAUGE_FAULTS[cause]
            )
            message = template.format(field=evidence.field, since=subject.when(finding.onset), **values)
            return replace(incident, message=message)
        lost = round(float(finding.lost), 3)
        tonnes = None if math.isnan(finding.density) else round(lost * float(finding.density), 3)
        return replace(
            incident, lost_m3=lost, lost_t=tonnes, message=self._loss(cause, kind, finding, tonnes)
        )

    def _loss(self, cause: str, kind: Kind, finding: Finding, tonnes: float | None) -> str:
        if finding.lost == 0 and not finding.active:
            return "The level came back, so no stock is missing. The gauge is the likely cause."
        size = f"{amount(abs(finding.lost))} m³" + ("" if tonnes is None else f" ({amount(abs(tonnes))} t)")
        lost, since = finding.lost > 0, self.subject.when(finding.onset)
        length = max(finding.latest - finding.onset, 1)
        hourly = f"{amount(abs(finding.lost) / length * HOUR)} m³/h"
        if cause == "slow":
            rate = finding.rate if finding.active else finding.lost / length
            daily = f"{amount(abs(rate) * DAY)} m³ a day"
            what = f"{size} {'lost' if lost else 'gained'} since about {since}, at {daily}"
            what += ", allowing for temperature."
        elif cause == "sudden":
            what = f"{size} {'lost' if lost else 'gained'} within {in_words(length)} after {since} ({hourly})"
            what += ", with no transfer recorded."
        else:
            what = f"The tank holds {size} {'less' if lost else 'more'} than the meters account for"
            what += f", in the flow since {since} ({hourly})."
        return f"{what} {_CHECK_FIRST[kind]}"


def _kind(tank: Tank, cause: str) -> Kind:
    finding: Finding = getattr(tank, cause)
    if cause in _GAUGE_FAULTS:
        return "sensor_fault"
    if cause == "mismatch" and tank.now.time - tank.transfer.began < _ENDLESS_FLOW:
        return "transfer_mismatch"
    if (finding.rate if cause == "slow" else finding.lost) < 0:
        return "gain"
    one_step = cause == "sudden" or (
        cause == "mismatch" and finding.onset >= tank.now.time - tank.step.length
    )
    return "sudden_loss" if one_step else "slow_loss"
