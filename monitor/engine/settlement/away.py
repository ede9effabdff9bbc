"""A tank that is out of service stands in its pool's sum by the book, so that the others stay watched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.engine.settlement.past import Past
from monitor.engine.settlement.pool import Pool
from monitor.inventory.noise import SMALL
from monitor.inventory.paperwork import Paperwork
from monitor.records import Records

# What a pool's sum takes from a tank. Tickets move the first two.
_HELD = ("observed", "standard", "expansion", "temperature", "ambient", "density")
_VOLUMES = slice(2)
# In place of the time of a reading: the tank stood by the book, or has been taken out of it.
_BY_THE_BOOK, _WRITTEN_OFF = -1, -2
# As a part of the pool's stock, half a centimetre in ten metres: a gauge that moves less stands still.
_STILL = 5e-4


def is_away(past: Past, tank: str, times: Ints) -> Bools:
    gone, absences = _is_gone(past, tank, times), past.absences(tank)
    return absences.cover(times) | gone if absences else gone


def _is_gone(past: Past, tank: str, times: Ints) -> Bools:
    retired = past.retired_after(tank)
    return np.zeros(len(times), bool) if retired is None else times > retired


@dataclass
class StandIns:
    """How each tank stood at the pool's last usable row."""

    # Its `_HELD`, and the time of its reading. That is 0 before its first.
    held: Floats
    read_at: list[int]
    # Of the movement under way. For each tank that is away: what its gauge should show by its own tickets,
    # how far it has moved beyond them, and how much of that its book has taken.
    shares: Floats
    # When that movement began, and what the pool's tickets have moved since that the sum has not shown.
    began: int = 0
    owed: float = 0.0
    # The last row at which new books had to open, or 0.
    reopened: int = 0
    # The total by which single tanks' books have been restated.
    restated: float = 0.0
    # What `unaccounted` keeps of the last booked entry.
    last_entry: list[float] = field(default_factory=list)

    @classmethod
    def new(cls, pool: Pool) -> Self:
        count = len(pool.tanks)
        return cls(np.zeros((count, len(_HELD))), [0] * count, np.zeros((count, 3)))

    def fill_in(
        self,
        pool: Pool,
        past: Past,
        paperwork: Paperwork,
        edges: Ints,
        read_at: Sequence[Ints],
        away: Bools,
        each: Records,
        gauged: Floats,
    ) -> tuple[Ints, Floats]:
        """Give those that are `away` their stock by the book. `gauged` is what their gauges say, or NaN.

        The rows are at `edges[1:]`. For each, gives the last time before new books had to open, or 0, and
        the total restated. A tank that returns or is retired changes only its own book, if that can be told.
        """
        times = edges[1:]
        if not (away.any() or min(self.read_at) < 0 or any(map(past.absences, pool.tanks))):
            self.held, self.read_at = _held(each, -1), [int(own[-1]) for own in read_at]
            return np.full(len(times), max(self.reopened - 1, 0)), np.full(len(times), self.restated)
        gone = np.array([_is_gone(past, tank, times) for tank in pool.tanks])
        state = np.where(away, np.where(gone, _WRITTEN_OFF, _BY_THE_BOOK), read_at)
        before = np.column_stack([self.read_at, state[:, :-1]])
        back = ~away & [_is_back(past, *own) for own in zip(pool.tanks, before, read_at, strict=True)]
        # Nothing is known of what it held, or no reading will ever account for that.
        leaves = away & ((before == 0) | (gone & (before != _WRITTEN_OFF)))
        watched = (~(away | back) & (before > 0) & np.isfinite(each["gauge"])).any(axis=0)
        # No row fell in its absence, so what its meters counted meanwhile is mixed with the others'.
        mixed = back & (before > 0) & np.array([[any(roles.equipment.metered)] for roles in pool.roles])
        reopens = (back | leaves).any(axis=0) & ~watched | (mixed | (away & (before == 0))).any(axis=0)

        amounts = np.zeros(len(times))
        for row in np.flatnonzero((away | back).any(axis=0)).tolist():
            held = _held(each, row - 1) if row else self.held.copy()
            step = _Step(pool, paperwork, edges[row : row + 2], held[:, -1])
            absent, now = away[:, row] | back[:, row], each[:, row]
            moved = self._moved(step, absent, before[:, row] > 0, held[:, 1], now, gauged[:, row])
            held[:, _VOLUMES] += moved[:, None]
            amounts[row] = (now["standard"] - held[:, 1])[back[:, row]].sum() - held[leaves[:, row], 1].sum()
            reopens[row] |= np.isnan(amounts[row]) or any(
                self._may_be_moving(step, index, held[:, 1])
                for index in np.flatnonzero(back[:, row]).tolist()
            )
            held[leaves[:, row]] = 0.0
            for name, values in zip(_HELD, held.T, strict=True):
                each[name][away[:, row], row] = values[away[:, row]]

        self.held, self.read_at = _held(each, -1), state[:, -1].tolist()
        reopened = np.maximum.accumulate(np.where(reopens, times, self.reopened))
        restated = np.cumsum(np.append(self.restated, np.where(reopens, 0.0, amounts)))[1:]
        self.reopened, self.restated = int(reopened[-1]), float(restated[-1])
        return np.maximum(reopened - 1, 0), restated

    def _moved(
        self, step: "_Step", absent: Bools, was_gauged: Bools, held: Floats, now: Records, gauged: Floats
    ) -> Floats:
        """How far each absent tank's book moves: by its own tickets, and by its share in the others.

        A gauge that is being worked on reads anything, so it counts only as far as the pool bears it out.
        """
        pool, (expected, beyond, taken) = step.pool, self.shares.T
        own = np.array([step.net([tank], index) for index, tank in enumerate(pool.tanks)]) * absent
        expected[:] = np.where(was_gauged, held, expected) + own
        change, still = np.nan_to_num(gauged - expected) * absent, _still(held)
        # Tickets are timed loosely, so a movement is taken as a whole. But they may follow without a pause.
        is_stale = step.start - self.began > DAY and abs(change).max() <= still
        goes_on = (np.minimum(abs(change), abs(beyond)) > still).any()
        has_rested = not (goes_on or step.under_way(pool.places, step.start))
        if is_new := is_stale or has_rested or was_gauged.all():
            self.began, self.owed, beyond[:], taken[:] = step.start, 0.0, 0.0, 0.0
        beyond += change
        expected[:] = np.where(np.isnan(gauged) & (not is_new), expected, gauged)
        shown = np.where(absent, own, now["standard"] - now["revalued"] - held).sum()
        self.owed += float(np.nan_to_num(step.net(pool.places, int(absent.argmin())) - shown))

        owed, has_meter = self.owed, any(any(roles.equipment.metered) for roles in pool.roles)
        for index in np.flatnonzero(absent & ((abs(beyond) > still) | (taken != 0))):
            # A transfer within the group needs no ticket, but what a meter counts of it is booked already.
            is_transfer = not has_meter and abs(owed - beyond[index]) < SMALL * abs(beyond[index])
            share = taken[index]
            if share or is_transfer or step.names_group(inwards=beyond[index] > 0):
                share = np.clip(owed, min(beyond[index], 0.0), max(beyond[index], 0.0))
            own[index] += share - taken[index]
            taken[index], owed = share, owed - share
        return np.asarray(own)

    def _may_be_moving(self, step: "_Step", index: int, held: Floats) -> bool:
        """In mid-ticket its book is not known well enough to be told from the others'."""
        pool, (_, beyond, _) = step.pool, self.shares[index]
        places = pool.places if abs(beyond) > _still(held) else [pool.tanks[index]]
        return step.under_way(places, step.end)


class _Step:
    """What the tickets say of the time between two rows. `density` is each tank's."""

    def __init__(self, pool: Pool, paperwork: Paperwork, edges: Ints, density: Floats) -> None:
        self.pool, self._edges, self._density = pool, edges, density
        self.start, self.end = edges.tolist()
        first, last = self.start - pool.slack - pool.reach, self.end + pool.slack + pool.reach
        self._tickets = [one for one in paperwork.tickets if one.end >= first and one.start <= last]

    def _of(self, places: Collection[str]) -> Paperwork:
        return Paperwork(self._tickets, places, self.pool.slack)

    def net(self, places: Collection[str], tank: int) -> float:
        received, shipped = self._of(places).flows(self._edges, self._density[tank : tank + 1])[0]
        return float(received - shipped)

    def names_group(self, *, inwards: bool) -> bool:
        return any((one.destination if inwards else one.origin) == self.pool.name for one in self._tickets)

    def under_way(self, places: Collection[str], time: int) -> bool:
        margin = self.pool.slack + self.pool.reach
        return any(one.start - margin < time < one.end + margin for one in self._of(places).tickets)


def _is_back(past: Past, tank: str, before: Ints, read_at: Ints) -> Bools:
    until = past.absences(tank).until(read_at)
    is_back = (before < 0) | ((until != 0) & (until >= before))
    # The tank's own balance knows whether an absence between two rows held a reading or cost one.
    for row in np.flatnonzero(is_back & (before > 0)):
        totals = past.track(tank, int(before[row]) - 1, int(read_at[row])).ledger["out_of_service_m3"]
        is_back[row] = len(totals) < 2 or totals[0] != totals[-1]
    return np.asarray(is_back)


def _still(stocks: Floats) -> float:
    return _STILL * float(np.nansum(abs(stocks)))


def _held(each: Records, row: int) -> Floats:
    return np.array([each[name][:, row] for name in _HELD]).T.copy()
