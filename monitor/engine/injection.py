"""Add a test leak or theft to a real history, to see whether and when it would be found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from connectors.errors import UserError
from monitor.alerts.incident import Incident
from monitor.alerts.registry import LOSSES
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY, in_words, iso
from monitor.config.inventory_rules import GAUGES
from monitor.config.site import Site
from monitor.config.units import to_metric
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome
from monitor.engine.unconfirmed import UnconfirmedMovement
from monitor.engine.warmup import warmup_length
from monitor.ingest.readings import Readings
from monitor.inventory.stock import Gauging

Fault = Literal["leak", "theft"]
LEAK_TIME = 14 * DAY
# As parts of the tank's largest stock: a leak's size is for each day.
_DEFAULT_SIZE: dict[Fault, float] = {"leak": 0.001, "theft": 0.003}
# An alert later than this after the fault's end is about something else.
_GRACE = DAY
_IDLE_READINGS = 7


class GaugedHistory:
    """One tank's readings, and what they would have been with less in it."""

    def __init__(self, site: Site, readings: Readings) -> None:
        asset = str(readings.assets[0])
        self._gauging = Gauging.of(site, asset)
        numbers = np.where(Layout.of(site, asset).out_of_range(readings.numbers), np.nan, readings.numbers)
        self._roles: dict[str, Floats] = {}
        for role, name in site.inventory_of(asset).items():
            if (constant := site.constant(name)) is not None:
                self._roles[role] = np.full(len(readings), constant)
                continue
            values = numbers[:, site.field_names.index(name)]
            # A density that is left out of a reading must not bring the lost product back for that reading.
            held = pl.Series(values, nan_to_null=True).forward_fill().to_numpy()
            self._roles[role] = values if role in GAUGES else held
        self.stock = self._gauging.measure(self._roles).standard

    def without(self, lost: Floats) -> tuple[dict[str, Floats], Floats]:
        """By how much each gauge would have read more, and the standard m³ that this really takes."""
        roles = self._roles
        gauges = self._gauging.gauges_without(roles, lost)
        gauge = next(role for role in GAUGES if role in gauges and np.isfinite(roles[role]).any())
        shift, step = gauges[gauge] - roles[gauge], _step_of(roles[gauge])
        # A real gauge moves in whole steps; finer ones would flatter the result.
        if 0 < step < np.nanmax(abs(shift)):
            whole = np.round(shift / step) * step
            scale = np.divide(whole, shift, out=np.ones(len(shift)), where=abs(shift) > 0)
            gauges = self._gauging.gauges_without(roles, lost * scale) | {gauge: roles[gauge] + whole}
        taken = self.stock - self._gauging.measure(roles | gauges).standard
        return {role: np.nan_to_num(values - roles[role]) for role, values in gauges.items()}, taken


@dataclass(frozen=True)
class Injection:
    site: Site
    fault: Fault
    asset: str
    start: int
    # In standard m³; for a leak, a day.
    size: float
    # For each of the tank's readings: its time, what to add to each gauge's column, and the m³ gone by then.
    times: Ints
    shifts: dict[int, Floats]
    taken: Floats
    # When the tank first held less than was to be gone.
    emptied: int | None
    # The alerts that the history raises by itself prove nothing.
    raised_anyway: frozenset[str]

    @classmethod
    def plan(
        cls,
        history: Iterable[Readings],
        site: Site,
        fault: Fault,
        asset: str | None = None,
        start: int | None = None,
        size: float | None = None,
    ) -> Self:
        """By default: the first tank, at rest, halfway through what follows its warm-up."""
        readings = _one_tank(history, site, asset)
        asset, times, volume = str(readings.assets[0]), readings.times, site.units.volume
        tank, outcome = GaugedHistory(site, readings), Fleet(site).process(readings)
        judged = (tank.stock > 0) & (
            np.arange(len(times)) >= warmup_length(site.model_of(asset).warmup, times)
        )
        if judged.sum() < 2 * _IDLE_READINGS:
            raise UserError(f"{asset} has too few readings with a known stock after its warm-up for a test")
        first, last = times[judged][[0, -1]]
        if start is not None and not first < start <= last:
            raise UserError(f"--inject-at must lie after {iso(first)}, when warm-up ends, and by {iso(last)}")
        start = _restful_time(times, judged, outcome) if start is None else start
        row = (judged & (times >= start)).argmax()
        if size is None:
            usual = volume.convert(_DEFAULT_SIZE[fault] * float(tank.stock[judged].max()))
            size = to_metric(float(f"{usual:.2g}"), volume.unit)
        elif size >= tank.stock[row]:
            raise UserError(
                f"--inject-size must be less than the {volume(tank.stock[row])} that {asset} holds then"
            )
        if fault == "theft":
            # The nearest amount that the gauge can show.
            size = float(tank.without(np.where(np.arange(len(times)) == row, size, 0))[1][row])
            lost = np.where(times >= start, size, 0)
        else:
            lost = size * np.clip(times - start, 0, LEAK_TIME) / DAY
        shifts, taken = tank.without(lost)
        fields, emptied = site.inventory_of(asset), times[lost > np.maximum(tank.stock, 0)]
        return cls(
            site,
            fault,
            asset,
            start,
            size,
            times,
            {site.field_names.index(fields[role]): shift for role, shift in shifts.items()},
            np.where(np.isnan(taken), lost, taken),
            int(emptied[0]) if len(emptied) else None,
            frozenset(change.incident.id for change in outcome.changes),
        )

    def apply(self, readings: Readings) -> Readings:
        rows, numbers = np.flatnonzero(readings.assets == self.asset), readings.numbers.copy()
        planned = np.searchsorted(self.times, readings.times[rows])
        for column, shift in self.shifts.items():
            numbers[rows, column] += shift[planned]
        return replace(readings, numbers=numbers)

    def result(self, incidents: Sequence[Incident], falls: Sequence[UnconfirmedMovement] = ()) -> str:
        """`falls` are the tank's movements to confirm."""
        size = f"{self.site.units.volume(self.size)}{' a day' if self.fault == 'leak' else ''}"
        text = f"a test {self.fault} of {size} was added to {self.asset} at {iso(self.start)}."
        text += f" {self._whether_found(incidents, falls)}"
        if self.emptied is not None:
            text += f" At {iso(self.emptied)} it left the tank empty, which later alerts may be due to."
        return text

    def _whether_found(self, incidents: Sequence[Incident], falls: Sequence[UnconfirmedMovement]) -> str:
        end = self.start + _GRACE + (LEAK_TIME if self.fault == "leak" else 0)
        for incident in incidents:
            is_new = incident.asset == self.asset and incident.id not in self.raised_anyway
            if is_new and incident.kind in LOSSES and self.start <= incident.raised <= end:
                delay = incident.raised - self.start
                when = f"after {in_words(delay)}" if delay else "at once"
                gone = self.site.units.volume(self.taken[np.searchsorted(self.times, incident.raised)])
                return f"It was found {when} as {incident.kind}, with {gone} gone."
        for fall in falls if self.fault == "theft" else ():
            if fall.start < self.start <= fall.end:
                size = self.site.units.volume(fall.volume_m3)
                return (
                    f"It raised no alert, as it could have been a shipment: {size} is listed as a movement"
                    " to confirm. If the tank never ships, set inventory.static."
                )
        return f"It was not found within {in_words(min(end, int(self.times[-1])) - self.start)}."


def _step_of(values: Floats) -> float:
    """The least difference between two of a gauge's values; 0 if it has only one."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return float(steps.min()) if len(steps) else 0.0


def _one_tank(history: Iterable[Readings], site: Site, asset: str | None) -> Readings:
    """Without the late readings, which the engine passes over."""
    if not site.inventory_fields or (asset is not None and not site.inventory_of(asset)):
        raise UserError("--inject needs a stock balance; add inventory to the config")
    parts = []
    for readings in history:
        if asset is None:
            asset = next((name for name in dict.fromkeys(readings.assets) if site.inventory_of(name)), None)
        parts.append(readings[readings.assets == asset])
    if not any(map(len, parts)):
        raise UserError(f"the file has no readings of {asset or 'a tank with a stock balance'}")
    readings = Readings.join(parts)
    return readings[np.r_[True, readings.times[1:] > np.maximum.accumulate(readings.times)[:-1]]]


def _restful_time(times: Ints, judged: Bools, outcome: Outcome) -> int:
    """The reading nearest the middle around which nothing flowed and no incident was open."""
    ledger, rows = outcome.scores.ledger, np.flatnonzero(judged)
    busy = np.diff(ledger["received_m3"] + ledger["shipped_m3"], prepend=np.nan) != 0
    for incident in {change.incident.id: change.incident for change in outcome.changes}.values():
        busy |= (times >= incident.onset) & (times <= (incident.cleared or times[-1]))
    restful = np.flatnonzero(judged & (np.convolve(busy, np.ones(_IDLE_READINGS), "same") == 0))
    choices = restful if len(restful) else rows
    return int(times[choices[abs(choices - rows[len(rows) // 2]).argmin()]])
