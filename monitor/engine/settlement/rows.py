"""A pool's readings, side by side and summed, with the tickets in place of meters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY, HOUR
from monitor.engine.field_health import within_range
from monitor.engine.settlement.away import StandIns, is_away
from monitor.engine.settlement.past import Past, Track
from monitor.engine.settlement.pool import Pool
from monitor.engine.settlement.unticketed import UnticketedLines
from monitor.inventory.ledger import Unjudged
from monitor.inventory.paperwork import Paperwork
from monitor.inventory.state import Sample
from monitor.records import Records, new_records

# A next reading that comes later says nothing of whether product was moving at this one.
_NEXT_READING = 6 * HOUR
# Where tickets follow each other without a pause, the reading just after one ends is the best. This is
# how long after the last such reading the next is taken: daily, with room for an hour that varies.
_BETWEEN_TICKETS = 20 * HOUR


@dataclass
class Cursor:
    """What the next rows need to know of those before."""

    # Of the last usable row; 0 before the first.
    time: int
    totals: Floats
    # For each tank: the values that it carries forward; and its meters, as booked and as read.
    latest: list[Floats]
    meters: Floats
    # And from when on it is a part of the pool.
    joined: list[int]

    @classmethod
    def new(cls, pool: Pool, joined: list[int]) -> Self:
        latest = [np.full(len(roles.carried), np.nan) for roles in pool.roles]
        return cls(0, np.zeros(2), latest, np.full((len(pool.tanks), 2, 2), np.nan), joined)


@dataclass(frozen=True)
class Rows:
    """The usable readings. The first `due` of them are to be judged, and the rest are foresight."""

    times: Ints
    # Samples, a row of them for each tank.
    each: Records
    due: int
    # Of those that are due: the pool's own samples.
    samples: Records
    # Of all readings that are due, usable or not.
    read_at: Ints
    # For each row that is due: new books open at the first that is later than this.
    away_until: Ints
    # And the total by which single tanks' books have been restated, as they returned or were retired.
    restated: Floats
    # And how much of the samples' totals only a gauge has settled.
    inferred: Floats


def rows_of(
    pool: Pool,
    past: Past,
    paperwork: Paperwork,
    cursor: Cursor,
    stand_ins: StandIns,
    unticketed: UnticketedLines,
    after: int,
    until: int,
    is_warmup: bool,
) -> Rows:
    """Moves the cursor, the stand-ins and the unticketed lines on to `until`."""
    end = until + pool.foresight
    tracks = [past.track(tank, after - pool.reach, end + pool.reach) for tank in pool.tanks]
    times = _times(pool, past, cursor, [track.between(after, end).times for track in tracks])
    read = {tank: track.between(after, until).times for tank, track in zip(pool.tanks, tracks, strict=True)}
    read_at = np.unique(np.concatenate([own[~is_away(past, tank, own)] for tank, own in read.items()]))
    tracks, joined = [track.nearest(times) for track in tracks], np.array(cursor.joined)[:, None]
    is_member = times >= joined
    away = _away(pool, past, times, tracks) & is_member
    is_gauged = is_member & ~away
    spread = np.max([abs(track.times - times) for track in tracks] * is_gauged, axis=0)

    each, due = [], int(np.searchsorted(times, until, "right"))
    for track, layout, roles, latest in zip(tracks, pool.layouts, pool.roles, cursor.latest, strict=True):
        values = within_range(layout, np.where((spread <= pool.reach)[:, None], track.numbers, np.nan))
        each.append(roles.samples(values, latest.copy()))
        roles.carry(values[:due], latest)
    samples, ledgers = _stacked(each), _stacked([track.ledger for track in tracks])
    doubted = np.isnan(samples["observed"] + samples["gauge"]) | (samples["critical"] > 0)
    usable = ~np.any((doubted | (ledgers["unjudged"] == Unjudged.GAUGE_FAULT)) & is_gauged, axis=0)
    usable &= is_gauged.any(axis=0) | ~away.any(axis=0)
    is_near = abs(np.array([track.times for track in tracks]) - times) <= pool.reach
    gauged = np.where(is_near & ~doubted, samples["standard"], np.nan)[:, usable]
    if not is_gauged.all():
        samples[~is_gauged] = _absent()

    times, samples, due = times[usable], samples.compress(usable, axis=1), int(usable[:due].sum())
    # The stock that a tank brings with it is no gain.
    joins = (times >= joined) & (np.append(cursor.time, times)[:-1] < joined)
    samples["revalued"][joins] = samples["standard"][joins]
    away, away_until, restated = away[:, usable], times[:0], np.empty(0)
    ahead = _ahead(pool, times, samples, away)
    if due:
        edges = np.append(cursor.time or times[0], times[:due])
        gauged_at = [track.times[usable][:due] for track in tracks]
        away_until, restated = stand_ins.fill_in(
            pool, past, paperwork, edges, gauged_at, away[:, :due], samples[:, :due], gauged
        )
    pooled = _summed(samples)
    pooled["ahead"][:-1] = ahead
    inferred = np.empty(0)
    if due:
        ledgers = ledgers.compress(usable, axis=1)[:, :due]
        if is_warmup:
            unticketed.find(pool, paperwork, edges, samples[:, :due])
        rated, inferred = unticketed.follow(pool, paperwork, edges, ledgers, samples[:, :due])
        metered = _metered(pool, cursor, ledgers, samples[:, :due])
        _document(pool, paperwork, cursor, times[:due], spread[usable][:due], pooled[:due], metered, rated)
    return Rows(times, samples, due, pooled[:due], read_at, away_until, restated, inferred)


def _stacked(each: Sequence[Records]) -> Records:
    """As bytes, since numpy would compare and copy the records field by field."""
    return np.array([np.ascontiguousarray(one).view(np.uint8) for one in each]).view(each[0].dtype)


def _times(pool: Pool, past: Past, cursor: Cursor, read: Sequence[Ints]) -> Ints:
    """The readings of the oldest member that is in service set the times, or else those of the oldest."""
    if not pool.is_group:
        return read[0]
    order, parts = np.argsort(cursor.joined, kind="stable").tolist(), []
    for place, index in enumerate(order):
        away = np.array([is_away(past, pool.tanks[other], read[index]) for other in order])
        parts.append(read[index][away.argmin(axis=0) == place])
    return np.sort(np.concatenate(parts))


def _away(pool: Pool, past: Past, times: Ints, nearest: Sequence[Track]) -> Bools:
    """A tank's reading may lie on the other side of an absence's edge than the row that it belongs to."""
    return np.array(
        [
            is_away(past, tank, times)
            | (is_away(past, tank, track.times) & (abs(track.times - times) <= pool.reach))
            for tank, track in zip(pool.tanks, nearest, strict=True)
        ]
    )


def _ahead(pool: Pool, times: Ints, each: Records, away: Bools) -> Floats:
    """The change of stock by the next row, in the tanks that are in service at both."""
    stock, counts = each["standard"], ~(away[:, 1:] | away[:, :-1])
    soon = np.diff(times) <= min(_NEXT_READING, pool.foresight)
    return np.where(soon, sum(stock[:, 1:] * counts) - sum(stock[:, :-1] * counts), 0.0)


def _absent() -> Records:
    sample = new_records(Sample, 1)
    sample["gauge"] = sample["totals"] = np.nan
    return sample


@np.errstate(all="ignore")
def _summed(each: Records) -> Records:
    pooled: Records = each[0].copy()
    if len(each) > 1:
        for name in ("observed", "standard", "revalued"):
            pooled[name] = sum(each[name])
        for name in ("expansion", "temperature", "ambient", "density"):
            pooled[name] = sum(each[name] * each["observed"]) / pooled["observed"]
        pooled["expansion"] = np.nan_to_num(pooled["expansion"])
        pooled["gauge"], pooled["per_m3"] = pooled["observed"], pooled["observed"] / pooled["standard"]
        pooled["valves"] = np.fmax.reduce(abs(each["valves"]))
    return pooled


def _metered(pool: Pool, cursor: Cursor, ledgers: Records, each: Records) -> Floats:
    """What the totals counted in each step: as the prompt balance booked it, or as read in its warm-up."""
    has_total = np.array([np.greater(one.equipment.metered, one.equipment.rated) for one in pool.roles])
    if not has_total.any():
        return np.zeros((each.shape[1], 2))
    booked = np.stack([ledgers["received_m3"], ledgers["shipped_m3"]], axis=-1)
    totals = np.concatenate([cursor.meters[:, None], np.stack([booked, each["totals"]], axis=2)], axis=1)
    cursor.meters = totals[:, -1].copy()
    by_ledger, as_read = np.moveaxis(np.diff(totals, axis=1), 2, 0)
    counted = np.fmax(np.where(np.isnan(by_ledger), as_read, by_ledger), 0.0)
    return np.asarray(sum(counted * has_total[:, None]))


def _document(
    pool: Pool,
    paperwork: Paperwork,
    cursor: Cursor,
    times: Ints,
    spread: Ints,
    samples: Records,
    metered: Floats,
    rated: Floats,
) -> None:
    """On a line with a total, tickets speak for their steps and the meter for the rest."""
    edges, density = np.append(cursor.time or times[0], times), samples["density"]
    flows = np.where(paperwork.covers(edges, pool.reach), paperwork.flows(edges, density), metered)
    samples["totals"] = np.cumsum(np.vstack([cursor.totals, flows + rated]), axis=0)[1:]
    samples["doubt"] = paperwork.doubt(times, spread, density)
    samples["patience"] = np.where(paperwork.ends_in(edges), _BETWEEN_TICKETS, max(pool.due, DAY))
    cursor.time, cursor.totals = int(times[-1]), samples["totals"][-1].copy()
