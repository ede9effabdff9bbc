"""What a tank's ledger says of its movements: the stock at each believed reading, and the flows between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import MINUTE
from monitor.inventory.ledger import Unjudged, blank_ledger, is_booked
from monitor.inventory.noise import DISTURBANCE, GATE, SMALL
from monitor.records import Records

# Readings that come faster say nothing more of a ticket, whose times are off by minutes.
FINEST = 5 * MINUTE
# In m³. A total that is carried across a rebuild may move by a rounding error.
_ROUNDING = 1e-6


def worth_keeping(times: Ints, ledger: Records) -> Ints:
    """The rows that `Gauged.of` uses. A history may be thinned by this, batch by batch."""
    kinds = is_booked(ledger), ledger["unjudged"] == Unjudged.GAUGE_FAULT
    firsts = [
        rows[np.unique(times[rows] // FINEST, return_index=True)[1]] for rows in map(np.flatnonzero, kinds)
    ]
    return np.union1d(*firsts)


def _is_wild(stock: Floats) -> Bools:
    """One reading that leaps away and comes back is no pair of movements."""
    wild, leap = np.zeros(len(stock), bool), np.abs(stock[1:-1] - stock[:-2])
    wild[1:-1] = (np.abs(stock[2:] - stock[:-2]) < SMALL * leap) & (leap > GATE * DISTURBANCE * stock[:-2])
    # The reading between two wild ones looks wild too.
    wild[1:] &= ~wild[:-1]
    return wild


@dataclass(frozen=True)
class Gauged:
    # One for each believed reading.
    times: Ints
    stock: Floats
    noise: Floats
    density: Floats
    # One for each step from a reading to the next: the change of stock; what meters counted, in and out;
    # and what was booked from the gauge alone, which is positive inwards.
    change: Floats
    metered_in: Floats
    metered_out: Floats
    inferred: Floats
    # The times of the readings at which the gauge was stuck or implausible.
    faults: Ints
    # For each step: whether new books opened with it, after a time out of service.
    reopened: Bools

    @classmethod
    def of(cls, parts: Sequence[tuple[Ints, Records]]) -> Self:
        """From the times and entries of a tank's readings, in any number of batches."""
        times = np.concatenate([np.empty(0, np.int64), *(part[0] for part in parts)])
        ledger = np.concatenate([blank_ledger(0), *(part[1] for part in parts)])
        kept = worth_keeping(times, ledger)
        times, ledger = times[kept], ledger.take(kept)
        booked = is_booked(ledger)
        believed = np.flatnonzero(booked)[~_is_wild(ledger["stock_m3"][booked])]
        faults, times, ledger = times[~booked], times[believed], ledger.take(believed)

        def steps(*totals: str) -> Floats:
            grown = sum((np.nan_to_num(np.diff(ledger[name])) for name in totals), np.zeros(1))
            return np.where(grown > _ROUNDING, grown, 0.0)

        received, shipped, unmetered = (
            steps("received_m3"),
            steps("shipped_m3"),
            steps("inferred_m3", "unconfirmed_m3"),
        )
        # The ledger has one total for both lines. A line without a meter has grown by just that much.
        inwards = np.abs(received - unmetered) < np.abs(shipped - unmetered)
        inferred_in = np.where(inwards, np.minimum(received, unmetered), np.maximum(unmetered - shipped, 0))
        inferred_out = unmetered - inferred_in
        return cls(
            times,
            ledger["stock_m3"],
            ledger["book_noise_m3"],
            ledger["density"],
            np.diff(ledger["stock_m3"]),
            received - inferred_in,
            shipped - inferred_out,
            inferred_in - inferred_out,
            faults,
            np.abs(np.diff(np.nan_to_num(ledger["out_of_service_m3"]))) > _ROUNDING,
        )

    def around(self, start: int, end: int) -> tuple[int, int]:
        """The last reading up to `start` and the first from `end`; out of range if there is none."""
        return int(self.times.searchsorted(start, "right")) - 1, int(self.times.searchsorted(end))

    def nearest(self, time: int) -> int:
        after = min(int(self.times.searchsorted(time)), len(self.times) - 1)
        return after - (after > 0 and time - int(self.times[after - 1]) < int(self.times[after]) - time)

    def has_fault(self, first: int, last: int) -> bool:
        before, until = self.faults.searchsorted(self.times[[first, last]])
        return bool(until > before)


def wanting_tickets(gauged: Gauged, first_receipt: int | None, first_shipment: int | None) -> Gauged:
    """A meter documents its line until the line's first ticket. Then it only shows that one is wanted.

    A transfer does not count as the first: it has a ticket for the sake of its other end.
    """
    inwards, outwards = (
        np.zeros_like(metered) if first is None else metered * (gauged.times[1:] > first)
        for metered, first in ((gauged.metered_in, first_receipt), (gauged.metered_out, first_shipment))
    )
    return replace(
        gauged,
        metered_in=gauged.metered_in - inwards,
        metered_out=gauged.metered_out - outwards,
        inferred=gauged.inferred + inwards - outwards,
    )
