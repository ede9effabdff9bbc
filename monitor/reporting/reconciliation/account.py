"""What the ledger of one tank or group says of a period, and how far that can be trusted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY, HOUR, MINUTE
from monitor.engine.unconfirmed import UnconfirmedMovement, unconfirmed_in
from monitor.inventory.ledger import TOTALS
from monitor.records import Records

# In standard deviations: a difference within the first passes, and one beyond the second fails.
PASS, FAIL = 3.0, 5.0
# A leak this far beyond the limit for a pass stays beyond it 19 times in 20.
_SURE = 1.65
# The doubt in what flowed. It sets the limit for a pass near the customary 1% of throughput.
_METER_DOUBT = 0.0035
# The surface needs this long to come to rest after a transfer.
_SETTLING = 30 * MINUTE
_UNTICKETED, _WARMUP = "in movements without a ticket", "in the warm-up"
# Either gives the column of an entry's field by its name.
Ledger = Records | Mapping[str, Floats]


def narrowed(ledger: Ledger, *names: str) -> Records:
    """Entries with these fields alone."""
    entries = np.empty(len(ledger[names[0]]), [(name, float) for name in names])
    for name in names:
        entries[name] = ledger[name]
    return entries


@dataclass(frozen=True)
class Regime:
    """The time at rest, or the time in transfers. Taken together, the meters' doubt would hide a leak."""

    name: str
    days: float
    expected: float
    # Of that. NaN in a store's older entries.
    evaporation: float
    unexplained: float
    deviation: float

    @property
    def size(self) -> float:
        return abs(self.unexplained) / self.deviation

    @property
    def detectable(self) -> float:
        # A small leak that was there from the start has been learned as evaporation.
        return ((PASS + _SURE) * self.deviation + max(-self.expected, 0)) / self.days


@dataclass(frozen=True)
class Account:
    """In standard m³: closing = opening + received - shipped + expected + unexplained."""

    opening_time: int
    closing_time: int
    opening: float
    closing: float
    received: float
    shipped: float
    # Of those two: known from the gauge alone, with evidence and without. NaN in a store's older entries.
    inferred: float
    unconfirmed: float
    # Evaporation, meter bias, table error and temperature, as the balance had learned them.
    expected: float
    # The first three of those. NaN in a store's older entries.
    evaporation: float
    meter_bias: float
    table_error: float
    # Negative when product is missing.
    unexplained: float
    density: float
    largest_stock: float
    # Of the time since the period's start.
    judged_time: float
    regimes: tuple[Regime, ...]
    to_confirm: tuple[UnconfirmedMovement, ...]
    # Tested like a regime, but it says nothing of a leak.
    unticketed: Regime | None = None
    # The same, though the balance only learned from that time.
    warmup: Regime | None = None
    # Of the unexplained: not accounted for while out of service.
    out_of_service: float = 0.0
    # The end of each step, and what is unexplained in it, in service.
    steps: tuple[Ints, Floats] = field(
        default=(np.empty(0, np.int64), np.empty(0)), compare=False, repr=False
    )

    def unexplained_between(self, cuts: Sequence[int]) -> list[float]:
        """In service: up to the first of these times, from each to the next, and after the last."""
        ends, amounts = self.steps
        return [float(part.sum()) for part in np.split(amounts, np.searchsorted(ends, cuts, "right"))]

    @property
    def detectable(self) -> float:
        """The smallest steady leak, in m³ a day, that would have kept the period from passing."""
        return min((regime.detectable for regime in self.regimes), default=math.nan)

    @classmethod
    def of(
        cls,
        times: Ints,
        ledger: Ledger,
        start: int,
        unticketed: Sequence[tuple[int, int]] = (),
        warm: int = 0,
    ) -> Self:
        """From at least two rows: the opening one, which may lie before `start`, to the closing one.

        `unticketed` has the times of the movements without a ticket, which the ledger shows as rest.
        The first `warm` rows are of the warm-up.
        """
        step = {name: np.diff(ledger[name]) for name in TOTALS}
        unexplained, flow = (
            step["book_error_m3"] - step["expected_error_m3"],
            step["received_m3"] + step["shipped_m3"],
        )
        away = float(np.diff(np.nan_to_num(ledger["out_of_service_m3"])).sum())
        judged, lengths = step["judged_hours"] * HOUR, np.diff(times)
        apart = np.zeros(len(lengths), bool)
        for first, last in unticketed:
            apart |= (times[1:] > first) & (times[:-1] < last)
        moving = _unsettled(times, (flow > 0) | (judged == 0) | apart)
        noise = np.maximum(ledger["book_noise_m3"][1:], ledger["book_noise_m3"][:-1])

        regimes, warming = {}, np.arange(1, len(times)) < warm
        transfers = moving & ~apart & (judged > 0)
        named = {"at rest": ~moving, "during transfers": transfers, _UNTICKETED: apart, _WARMUP: warming}
        for name, own in named.items():
            if days := float(np.where(warming, lengths, judged)[own].sum()) / DAY:
                variance = _ends_variance(own, noise) + (_METER_DOUBT * flow[own].sum()) ** 2
                variance += _wander_variance(ledger["detectable_m3_per_day"][1:][own], days)
                parts = step["expected_error_m3"], step["evaporation_m3"], unexplained
                expected, evaporation, rest = (float(part[own].sum()) for part in parts)
                if variance > 0:
                    regimes[name] = Regime(name, days, expected, evaporation, rest, math.sqrt(variance))
        without_ticket, warmup = regimes.pop(_UNTICKETED, None), regimes.pop(_WARMUP, None)
        return cls(
            int(times[0]),
            int(times[-1]),
            float(ledger["stock_m3"][0]),
            float(ledger["stock_m3"][-1]),
            float(step["received_m3"].sum()),
            float(step["shipped_m3"].sum()),
            float(step["inferred_m3"].sum()),
            float(step["unconfirmed_m3"].sum()),
            float(step["expected_error_m3"].sum()),
            float(step["evaporation_m3"].sum()),
            float(step["meter_bias_m3"].sum()),
            float(step["table_error_m3"].sum()),
            float(unexplained.sum()) + away,
            float(ledger["density"][-1]),
            float(ledger["stock_m3"].max()),
            float((judged / lengths * np.diff(np.maximum(times, start))).sum()),
            tuple(regimes.values()),
            tuple(unconfirmed_in(times, narrowed(ledger, "stock_m3", "unconfirmed_m3"))),
            without_ticket,
            warmup,
            away,
            (times[1:], unexplained),
        )


def _unsettled(times: Ints, flowing: Bools) -> Bools:
    """The steps with flow, and those that begin before the surface is still again."""
    last_flow = np.maximum.accumulate(np.where(flowing, times[1:], times[0] - _SETTLING))
    return np.asarray(times[:-1] < last_flow + _SETTLING)


def _ends_variance(own: Bools, noise: Floats) -> float:
    """Within a run of steps the readings' errors cancel, which leaves those of its two ends."""
    edges = np.diff(own.astype(int), prepend=0, append=0)
    return float((noise[edges[:-1] > 0] ** 2).sum() + (noise[edges[1:] < 0] ** 2).sum())


def _wander_variance(detectable: Floats, days: float) -> float:
    """Probes and evaporation stray for days. The leak that the balance finds in a week measures how far."""
    known = detectable[np.isfinite(detectable)]
    return float(np.median(known)) ** 2 * (2 + days) / 7 if len(known) else 0.0
