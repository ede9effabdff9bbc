"""Add a test leak or theft to a real history, to see whether and when it would be found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from connectors.errors import UserError
from monitor.alerts.incident import Incident
from monitor.alerts.registry import LOSSES
from monitor.alerts.subject import amount
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats, Ints
from monitor.clock import DAY, in_words, iso
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome
from monitor.ingest.readings import Readings

Fault = Literal["leak", "theft"]
LEAK_TIME = 14 * DAY
# As parts of the tank's largest stock: a leak's size is for each day.
_DEFAULT_SIZE: dict[Fault, float] = {"leak": 0.001, "theft": 0.003}
# An alert later than this after the fault's end is about something else.
_GRACE = DAY
_IDLE_READINGS = 7


@dataclass(frozen=True)
class Injection:
    fault: Fault
    asset: str
    start: int
    # In m³ at 20 °C; for a leak, a day.
    size: float
    # The gauge's columns, what each shows for one m³, and the smallest step of the gauge in m³.
    columns: list[int]
    per_m3: Floats
    tick: float
    last_time: int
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
        asset, outcome = str(readings.assets[0]), Fleet(site).process(readings)
        stock = outcome.scores.ledger["stock_m3"]
        judged = stock > 0
        if judged.sum() < 2 * _IDLE_READINGS:
            raise UserError(f"{asset} has too few readings with a known stock after its warm-up for a test")
        times = readings.times[judged]
        if start is not None and not times[0] < start <= times[-1]:
            raise UserError(
                f"--inject-at must lie after {iso(times[0])}, when warm-up ends, and by {iso(times[-1])}"
            )
        start = _restful_time(readings.times, outcome) if start is None else start
        held = stock[judged][np.searchsorted(times, start)]
        if size and size >= held:
            raise UserError(f"--inject-size must be less than the {amount(held)} m³ that {asset} holds then")
        columns = Layout.of(site, asset).columns_of("level", "volume", "mass")
        gauges = readings.numbers[judged][:, columns]
        known = ~np.isnan(gauges).all(axis=0)
        per_m3 = np.nanmedian(gauges[:, known] / stock[judged, None], axis=0)
        steps = abs(np.diff(gauges[:, known][:, 0]))
        return cls(
            fault,
            asset,
            start,
            size or float(f"{_DEFAULT_SIZE[fault] * stock[judged].max():.2g}"),
            np.array(columns)[known].tolist(),
            per_m3,
            float(steps[steps > 0].min() / per_m3[0]) if (steps > 0).any() else 0.0,
            int(times[-1]),
            frozenset(change.incident.id for change in outcome.changes),
        )

    def lost_by(self, times: Ints) -> Floats:
        if self.fault == "theft":
            return np.where(times >= self.start, self.size, 0.0)
        return np.asarray(self.size * np.clip(times - self.start, 0, LEAK_TIME) / DAY)

    def apply(self, readings: Readings) -> Readings:
        rows = np.flatnonzero(readings.assets == self.asset)
        lost = self.lost_by(readings.times[rows])
        # A real gauge moves in whole steps; finer ones would flatter the result.
        if 0 < self.tick < self.size:
            lost = np.round(lost / self.tick) * self.tick
        numbers, cells = readings.numbers.copy(), (rows[:, None], np.array(self.columns))
        numbers[cells] = np.maximum(
            numbers[cells] - lost[:, None] * self.per_m3, np.minimum(numbers[cells], 0)
        )
        return replace(readings, numbers=numbers)

    def result(self, incidents: Sequence[Incident]) -> str:
        size = f"{amount(self.size)} m³{' a day' if self.fault == 'leak' else ''}"
        test = f"a test {self.fault} of {size} was added to {self.asset} at {iso(self.start)}"
        end = self.start + _GRACE + (LEAK_TIME if self.fault == "leak" else 0)
        for incident in incidents:
            is_new = incident.asset == self.asset and incident.id not in self.raised_anyway
            if is_new and incident.kind in LOSSES and self.start <= incident.raised <= end:
                delay, lost = incident.raised - self.start, self.lost_by(np.array([incident.raised]))[0]
                when = f"after {in_words(delay)}" if delay else "at once"
                return f"{test}. It was found {when} as {incident.kind}, with {amount(lost)} m³ gone."
        return f"{test}. It was not found within {in_words(min(end, self.last_time) - self.start)}."


def _one_tank(history: Iterable[Readings], site: Site, asset: str | None) -> Readings:
    if not site.inventory_fields or (asset is not None and not site.inventory_of(asset)):
        raise UserError("--inject needs a stock balance; add inventory to the config")
    parts = []
    for readings in history:
        if asset is None:
            asset = next((name for name in dict.fromkeys(readings.assets) if site.inventory_of(name)), None)
        parts.append(readings[readings.assets == asset])
    if not any(map(len, parts)):
        raise UserError(f"the file has no readings of {asset or 'a tank with a stock balance'}")
    return Readings.join(parts)


def _restful_time(times: Ints, outcome: Outcome) -> int:
    """The reading nearest the middle around which nothing flowed and no incident was open."""
    ledger = outcome.scores.ledger
    judged = np.flatnonzero(ledger["stock_m3"] > 0)
    busy = np.diff(ledger["received_m3"] + ledger["shipped_m3"], prepend=np.nan) != 0
    for incident in {change.incident.id: change.incident for change in outcome.changes}.values():
        busy |= (times >= incident.onset) & (times <= (incident.cleared or times[-1]))
    restful = np.flatnonzero(np.convolve(busy, np.ones(_IDLE_READINGS), "same") == 0)
    choices = restful if len(restful) else judged
    return int(times[choices[abs(choices - judged[len(judged) // 2]).argmin()]])
