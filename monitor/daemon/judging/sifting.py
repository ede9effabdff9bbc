"""Tell new readings from duplicates, late ones and corrections."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from connectors.formats.unreadable import Unreadable
from connectors.words import counted
from monitor.clock import NEVER, iso
from monitor.daemon.config_doubts import reinterpreted
from monitor.daemon.work import Delivery
from monitor.ingest import repeats
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Cell, Readings
from monitor.store.amending import amendments, versions
from monitor.store.amending.amendments import Amendment
from monitor.store.amending.versions import Version
from monitor.store.assets import AssetRecord
from monitor.store.blocks import Damaged
from monitor.store.database import Connection, now
from monitor.store.store import Store

_PRUNED = "older than daemon.keep_readings, so there is no telling whether it was judged before"


@dataclass
class Sifted:
    # Later than their asset's latest, in time order.
    new: Readings
    late: list[Version] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)
    # Those of the new readings that came together with their corrections.
    versions_of_new: list[Version] = field(default_factory=list)
    rejected: list[Unreadable] = field(default_factory=list)
    duplicates: int = 0


def sift(store: Store, delivery: Delivery, known: Mapping[str, AssetRecord]) -> Sifted:
    """Only a reading that is out of order, or has the time of another, costs a query."""
    readings = _by_time(delivery.readings)
    sifted, plain = Sifted(readings), np.ones(len(readings), bool)
    folded: list[Version] = []
    for asset, rows in rows_by_asset(readings.assets):
        times, last = readings.times[rows], known[asset].last_time if asset in known else NEVER
        repeated = times[1:] == times[:-1]
        if times[0] <= last or repeated.any():
            odd = rows[(times <= last) | np.append(repeated, False) | np.append(False, repeated)]
            plain[odd] = False
            with store.reading() as connection:
                folded += _sort_out(connection, store, delivery, readings[odd], known.get(asset), sifted)
    if not plain.all():
        sifted.new = _by_time(Readings.join([readings[plain], versions.as_readings(store.shape, folded)]))
    return sifted


def _by_time(readings: Readings) -> Readings:
    """Rows that come together need not be in order, and none of them is late for that."""
    times = readings.times
    return readings if (times[1:] >= times[:-1]).all() else readings[np.argsort(times, kind="stable")]


def _sort_out(
    connection: Connection,
    store: Store,
    delivery: Delivery,
    readings: Readings,
    record: AssetRecord | None,
    sifted: Sifted,
) -> list[Version]:
    """Of one asset. Adds to `sifted`, and gives the readings that are new after all."""
    asset, last = readings.assets[0], record.last_time if record else NEVER
    if record and record.kept_since and (pruned := int(np.searchsorted(readings.times, record.kept_since))):
        sifted.rejected.append(_refusal(readings[:pruned], _PRUNED))
        readings = readings[pruned:]
    past = np.unique(readings.times[readings.times <= last]).tolist()
    stored, damaged = _readable_histories(connection, store, asset, past)
    if damaged:
        # Failing the batch would leave every asset of its source unwatched.
        lost = np.isin(readings.times, damaged)
        sifted.rejected.append(_refusal(readings[lost], str(Damaged(asset))))
        # They may have been corrections, so their period must not pass.
        sifted.amendments += amendments.of_damage(connection, asset, np.array(damaged))
        readings = readings[~lost]
    rows: dict[int, list[dict[str, Cell]]] = defaultdict(list)
    for time, row in zip(readings.times.tolist(), readings.cells(), strict=True):
        rows[time].append(dict(zip(store.shape.fields, row, strict=True)))
    read_otherwise = reinterpreted(connection)

    new: list[Version] = []
    late: list[Version] = []
    corrected: list[int] = []
    taken = 0
    for time, given in rows.items():
        history = list(stored.get(time) or [Version(asset, time, given.pop(0), now(), delivery.source)])
        known = len(history)
        # A new unit or column changes no plant's past.
        frozen = {name for name, until in read_otherwise.items() if time <= until and time in stored}
        for cells in given:
            stated = {name: cell for name, cell in cells.items() if name not in frozen}
            if correction := repeats.corrected(
                [one.cells for one in history], _sparing_people(history, stated)
            ):
                history.append(Version(asset, time, correction, now(), delivery.source))
        taken += len(history) - len(stored.get(time, ()))
        if time not in stored:
            (new if time > last else late).append(history[-1])
        elif len(history) > known:
            corrected.append(time)
        if len(history) > known:
            # A reading has stored versions only once it has two.
            (sifted.versions_of_new if time > last else sifted.versions).extend(
                history[known if known > 1 else 0 :]
            )
    sifted.duplicates += len(readings) - taken

    if record and (late or corrected):
        edge = amendments.edge_of(connection, record, store.site.window_of(record.source))
        sifted.late += late
        sifted.amendments += amendments.of_readings(asset, np.array([one.time for one in late]), "late", edge)
        sifted.amendments += amendments.of_readings(asset, np.array(corrected), "corrected", edge)
    return new


def _readable_histories(
    connection: Connection, store: Store, asset: str, times: list[int]
) -> tuple[dict[int, list[Version]], list[int]]:
    """And the times that lie in a damaged block, found by halving."""
    try:
        return versions.histories(connection, store.shape, asset, times), []
    except Damaged:
        if len(times) == 1:
            return {}, times
    earlier, lost_earlier = _readable_histories(connection, store, asset, times[: len(times) // 2])
    later, lost_later = _readable_histories(connection, store, asset, times[len(times) // 2 :])
    return earlier | later, lost_earlier + lost_later


def _refusal(readings: Readings, reason: str) -> Unreadable:
    """Of one asset."""
    where = f"{counted(len(readings), 'reading')} of {readings.assets[0]} from {iso(int(readings.times[0]))}"
    return Unreadable(where, reason, "")


def _sparing_people(history: Sequence[Version], cells: Mapping[str, Cell]) -> dict[str, Cell]:
    """A row that comes again for another cell's sake must not undo what a person has put right."""
    by_people = [(before.cells, after.cells) for before, after in pairwise(history) if after.who]
    mended = {name for old, new in by_people for name in old if old[name] != new.get(name)}
    return {
        name: cell
        for name, cell in cells.items()
        if name not in mended or all(seen.cells.get(name) != cell for seen in history)
    }
