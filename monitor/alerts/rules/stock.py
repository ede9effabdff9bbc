"""Incidents from the prompt balance's findings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.incident import Evidence, Incident, Kind
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.rules.stock_wording import CAPACITY_TABLE, StockWording, kind_of
from monitor.alerts.rules.unaccounted import UNACCOUNTED, unaccounted
from monitor.alerts.subject import Subject
from monitor.arrays import Ints
from monitor.config.inventory_rules import GAUGES, LINES
from monitor.config.sections import BALANCE
from monitor.inventory.state import CHART, FAULTS, FINDINGS, FROZEN, INLET, METER, OUTLET, PROBE, Finding
from monitor.records import Records

_KINDS = (
    AlertKind("sudden_loss", "Sudden loss", "Product", loss=True),
    AlertKind("slow_loss", "Slow loss", "Product", loss=True, lasting=True),
    AlertKind("gain", "Gain", "Product", lasting=True),
    AlertKind("transfer_mismatch", "Transfer mismatch", "Product or meter", loss=True),
)
_NO_TABLE = "no table"
_CAUSES = [f"balance {number}" for number in range(FINDINGS)]


@dataclass
class StockRule(AssetRule):
    name = "stock"
    kinds = (*_KINDS, SENSOR_FAULT)

    subject: Subject
    # For each reported finding that has not ended: which of its occurrences that is, and its kind.
    reported: dict[str, tuple[int, Kind]] = field(default_factory=dict)
    last_entry: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        return [cls(subject)] if warmup.balanced else []

    def under_way(self, warmup: Warmup) -> Iterator[Signal]:
        assert warmup.balanced
        time = int(warmup.times[-1])
        if problem := warmup.balanced.problem:
            message = f"The stock is not being judged: {problem}. Mend that, then restart or reload."
            evidence = (Evidence(BALANCE, CAPACITY_TABLE, None, None),)
            onset, asset = int(warmup.times[0]), self.subject.asset
            incident = Incident(asset, SENSOR_FAULT.name, "high", onset, time, message, evidence=evidence)
            yield Signal("begin", _NO_TABLE, time, incident)
        yield from self._begun_and_ended(warmup.balanced.findings, time)
        yield from self._new_books(warmup.times, warmup.balanced.ledger)

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        assert analysis.balanced
        for time, findings in analysis.balanced.changes:
            yield from self._begun_and_ended(findings, time)
        yield from self._new_books(analysis.times, analysis.balanced.ledger)
        time = int(analysis.times[-1])
        for number, cause in enumerate(_CAUSES if self.reported else ()):
            if cause in self.reported and self._has_figures(cause):
                finding = analysis.balanced.findings[number]
                yield Signal("update", cause, time, self._describe(number, finding, time))

    def _new_books(self, times: Ints, ledger: Records) -> Iterator[Signal]:
        """Where tickets may account for the stock, that is left to the settlement."""
        for incident in unaccounted(self.subject, times, ledger, self.last_entry):
            if not self.subject.site.pool_of(self.subject.asset):
                yield Signal("begin", UNACCOUNTED.name, incident.raised, incident)
                yield Signal("end", UNACCOUNTED.name, incident.raised)

    def _begun_and_ended(self, findings: Sequence[Finding], time: int) -> Iterator[Signal]:
        active = np.asarray(findings)["active"].tolist()
        # The first is only a suspect.
        for number, cause in enumerate(_CAUSES[1:], 1):
            if not (active[number] or cause in self.reported):
                continue
            finding = findings[number]
            same = cause in self.reported and finding.count == self.reported[cause][0]
            if cause in self.reported and not (finding.active and same):
                final = self._describe(number, finding, time) if same and self._has_figures(cause) else None
                yield Signal("end", cause, time, final)
                del self.reported[cause]
            if finding.active and cause not in self.reported and not self._may_be_ticketed(number, finding):
                self.reported[cause] = (int(finding.count), kind_of(number, finding))
                yield Signal("begin", cause, time, self._describe(number, finding, time))

    def _has_figures(self, cause: str) -> bool:
        """An amount, which changes. All about an instrument's fault is said when it begins."""
        return self.reported[cause][1] != SENSOR_FAULT.name

    def _may_be_ticketed(self, number: int, finding: Finding) -> bool:
        """Only tickets can say whether product moved past an open valve, or with no valve or meter."""
        subject, line = self.subject, OUTLET if finding.lost > 0 else INLET
        if not subject.site.pool_of(subject.asset):
            return False
        if number >= FAULTS:
            return number == FROZEN and math.isnan(finding.expected)
        if subject.layout.columns_of(*LINES[line]):
            return False
        return line == INLET or not subject.site.tank_of(subject.asset).static

    def _describe(self, number: int, finding: Finding, time: int) -> Incident:
        subject, kind = self.subject, self.reported[_CAUSES[number]][1]
        if number == CHART:
            evidence = Evidence(BALANCE, CAPACITY_TABLE, None, None)
        elif number >= METER:
            evidence = subject.evidence(subject.layout.meter_of(number - METER), math.nan, math.nan)
        else:
            column = subject.layout.columns_of(*(("temperature",) if number == PROBE else GAUGES))[0]
            evidence = subject.evidence(column, finding.observed, finding.expected)
        return StockWording(subject).incident(number, finding, kind, evidence, time)
