"""What each tank holds, as the daemon has worked it out from its latest readings, or else worked out now."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from monitor.alerts.timeline import patience
from monitor.anomaly.bags.layout import Layout
from monitor.ingest.capacity_tables import file_stamp
from monitor.inventory.samples import Roles
from monitor.operations.inventory.holding import LAGS, Holding, Recent
from monitor.store import readings
from monitor.store.ahead import values
from monitor.store.assets import AssetRecord, named
from monitor.store.basis import digest, settings_digest
from monitor.store.store import Store

_KIND = "holding"
# As many as a page can read without a wait.
_FEW_TABLES = 30
# Capacity tables are slow to read. By asset: the stamp of its table's file, and what was made of that.
_ROLES: WeakKeyDictionary[Store, dict[str | None, tuple[object, Layout, Roles]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Held:
    """What a `Holding` has found, as plain data."""

    basis: str
    stock: dict[str, Any]
    movement: dict[str, Any]
    is_gauged: bool
    lacking: list[str]
    # In m: the last level of its capacity table.
    table_top: float | None = None
    # What that rests on, which a reading does not change.
    top_basis: str = ""

    @classmethod
    def of(cls, store: Store, asset: str, recent: Recent, basis: str) -> Self:
        top_basis = _top_basis(store, asset)
        layout, roles = _roles(store, asset)
        holding = Holding(store.site, asset, layout, roles, recent)
        movement = holding.movement
        if reaches := movement.get("reaches"):
            movement = movement | {"reaches": reaches.model_dump()}
        return cls(basis, holding.stock, movement, holding.is_gauged, holding.lacking, _top(roles), top_basis)


def holdings_of(store: Store, names: Sequence[str], *, only_moving: bool = False) -> dict[str, Held]:
    """Of those with an inventory and a reading. With `only_moving`, one that is still may be left out."""
    with store.reading() as connection:
        records = named(connection, [name for name in names if store.site.inventory_of(name)])
    standing, outdated = _sorted_out(store, records)
    for name, recent in _recent(store, {name: records[name] for name in outdated}).items():
        if not (only_moving and recent.is_still(store.site, name)):
            standing[name] = Held.of(store, name, recent, outdated[name])
    return standing


def table_tops(store: Store, names: Sequence[str]) -> dict[str, float | None]:
    """As last stored. A reading does not change them, and reading every table would take seconds."""
    shaped = [name for name in names if (tank := store.site.tank_of(name)).table or tank.shape]
    with store.reading() as connection:
        kept = values.load(connection, _KIND, shaped)
    tops = {
        name: held["table_top"]
        for name, held in kept.items()
        if held.get("top_basis") == _top_basis(store, name)
    }
    # The demo has no daemon to store them.
    if len(missing := set(shaped) - tops.keys()) <= _FEW_TABLES:
        tops |= {name: _top(_roles(store, name)[1]) for name in missing if store.site.inventory_of(name)}
    return tops


def _top_basis(store: Store, asset: str) -> str:
    return digest(settings_digest(store), asset, _table_stamp(store, asset))


def _top(roles: Roles) -> float | None:
    return float(table.levels[-1]) if (table := roles.gauging.table) else None


def keep_holdings(store: Store) -> Iterator[str]:
    """Brings what is stored up to date, and names each tank that was not. A failure spares the others."""
    records = {
        one.name: one for one in store.assets() if not one.retired and store.site.inventory_of(one.name)
    }
    anew, failures, (_, outdated) = {}, [], _sorted_out(store, records)
    for name, recent in _recent(store, {name: records[name] for name in outdated}).items():
        try:
            anew[name] = vars(Held.of(store, name, recent, outdated[name]))
        except Exception as error:
            failures.append(error)
        yield name
    if anew:
        with store.transaction() as connection:
            values.keep(connection, _KIND, anew)
    if failures:
        raise failures[0]


def _sorted_out(store: Store, records: Mapping[str, AssetRecord]) -> tuple[dict[str, Held], dict[str, str]]:
    """What is stored and still stands, and the present basis of each of the others."""
    with store.reading() as connection:
        kept = values.load(connection, _KIND, records)
    standing, outdated = {}, {}
    for name, record in records.items():
        read = name, record.revision, record.last_time
        basis = digest(settings_digest(store), read, _table_stamp(store, name))
        if name in kept and kept[name]["basis"] == basis:
            standing[name] = Held(**kept[name])
        else:
            outdated[name] = basis
    return standing, outdated


def _table_stamp(store: Store, asset: str) -> object:
    table = store.site.tank_of(asset).table
    return table and file_stamp(table, asset)


def _roles(store: Store, asset: str) -> tuple[Layout, Roles]:
    site, known, stamp = store.site, _ROLES.setdefault(store, {}), _table_stamp(store, asset)
    key = asset if asset in site.assets or site.inventory.table else None
    if key not in known or known[key][0] != stamp or known[key][2].problem:
        layout = Layout.of(site, key)
        known[key] = stamp, layout, Roles.of(site, key, layout)
    return known[key][1:]


def _recent(store: Store, records: Mapping[str, AssetRecord]) -> dict[str, Recent]:
    if not records:
        return {}
    with store.reading() as connection:
        latest, *earlier = (
            readings.behind_latest(connection, store.shape, lag, records) for lag in (0, *LAGS)
        )
    before = defaultdict(list)
    for lag, series in zip(LAGS, earlier, strict=True):
        part = series.readings
        for name, time, numbers in zip(part.assets.tolist(), part.times.tolist(), part.numbers, strict=True):
            before[name].append((lag, time, numbers))
    found, ledger = {}, latest.scores.ledger
    for row, name in enumerate(latest.readings.assets.tolist()):
        last, wait = int(latest.readings.times[row]), patience(store.site.spacing_of(records[name].source))
        rows = {last: latest.readings.numbers[row]}
        rows |= {time: numbers for lag, time, numbers in before[name] if 0 < last - time <= lag + wait}
        times, cells = np.array(list(rows)), np.array(list(rows.values()))
        found[name] = Recent(times, cells, ledger["stock_m3"][row], ledger["density"][row])
    return found
