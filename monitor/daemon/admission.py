"""Which names a delivery's readings are taken under, and the chore that keeps room for new ones."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from connectors.formats.decoded import Unreadable
from connectors.words import counted, some_of
from monitor.alerts.conditions import ASSET_LIMIT
from monitor.alerts.probation import PROBATION
from monitor.alerts.timeline import patience
from monitor.clock import DAY, HOUR, NEVER, iso
from monitor.config.site import MAX_ASSETS
from monitor.daemon.conditions import stand
from monitor.daemon.retiring import close_unwatched
from monitor.daemon.work import Delivery
from monitor.operations.register import RETIRED
from monitor.store import partitions
from monitor.store.database import Connection, in_parts, now
from monitor.store.operators.audit import Entry, record
from monitor.store.register import names, standing
from monitor.store.store import Store

_UNLISTED = (
    "the config does not list this asset, and daemon.only_listed_assets is on; add it under `assets`, "
    "or correct the name at its source"
)
_NO_ROOM = (
    "the store has no room for a new name; list the asset under `assets`, or delete names that are junk"
)
# Outlasts the wait for the next reading of a tank that is dipped monthly.
_KEPT_ON_PROBATION = 35 * DAY
# From this share of the limit on, names on probation give way, so that a real tank finds room.
_CROWDED = 0.9


def admit(store: Store, delivery: Delivery) -> Delivery:
    """Readings go under their asset's present name, or are set aside. Known names cost one query."""
    counts = Counter(delivery.readings.assets.tolist())
    with store.reading() as connection:
        known = names.retired_among(connection, list(counts))
        if len(known) < len(counts) and (former := names.former(connection)).keys() & counts.keys():
            delivery = _renamed(delivery, former)
            counts = Counter(delivery.readings.assets.tolist())
            known = names.retired_among(connection, list(counts))
        if store.site.daemon.only_listed_assets:
            reasons = dict.fromkeys(counts.keys() - store.listed, _UNLISTED)
        else:
            new = [name for name, _ in counts.most_common() if name not in known and name not in store.listed]
            reasons = dict.fromkeys(_without_room(connection, new, counts), _NO_ROOM)
    # A retired asset's earlier readings may be read again, or corrected.
    refused = {name: (time, RETIRED) for name, time in known.items() if time is not None}
    refused |= {name: (NEVER, reason) for name, reason in reasons.items()}
    return _without(store, delivery, refused) if refused else delivery


def _renamed(delivery: Delivery, former: Mapping[str, str]) -> Delivery:
    assets = np.array([former.get(name, name) for name in delivery.readings.assets.tolist()], object)
    return replace(
        delivery,
        readings=replace(delivery.readings, assets=assets),
        partitions={former.get(name, name): partition for name, partition in delivery.partitions.items()},
        bad_cells=[one._replace(asset=former.get(one.asset, one.asset)) for one in delivery.bad_cells],
    )


def _without_room(connection: Connection, new: list[str], counts: Mapping[str, int]) -> list[str]:
    """Those with the most readings come first. Names on probation never crowd out one that is past it."""
    if not new:
        return []
    every, served = names.count(connection)
    return [
        name
        for place, name in enumerate(new)
        if place + (served if counts[name] >= PROBATION else every) >= MAX_ASSETS
    ]


def _without(store: Store, delivery: Delivery, refused: Mapping[str, tuple[int, str]]) -> Delivery:
    """`refused` has, by name, the time after which its readings are set aside, and why."""
    readings = delivery.readings
    pairs = zip(readings.assets.tolist(), readings.times.tolist(), strict=True)
    aside = np.array([name in refused and time > refused[name][0] for name, time in pairs], bool)
    out, rejected = readings[aside], []
    for name, time, cells in zip(out.assets.tolist(), out.times.tolist(), out.cells(), strict=True):
        row = {"time": iso(time), "asset": name} | dict(zip(store.site.field_names, cells, strict=True))
        rejected.append(Unreadable(name, refused[name][1], json.dumps(row, ensure_ascii=False)))
    return replace(
        delivery,
        readings=readings[~aside],
        rejected=[*delivery.rejected, *rejected],
        bad_cells=[one for one in delivery.bad_cells if one.asset not in refused],
    )


def tend_names(store: Store) -> None:
    """A chore."""
    close_unwatched(store)
    with store.reading() as connection:
        # In a backlog, a name's next reading may only be waiting its turn.
        sources = set(names.sources_on_probation(connection)) - partitions.catching_up(connection)
        kept = {one: max(_KEPT_ON_PROBATION, patience(store.site.spacing_of(one))) for one in sorted(sources)}
        old = [n for one in kept for n in names.left_behind(connection, store.listed, one, kept[one])]
    _drop(store, old, "their source has long gone on without them")
    _make_room(store)


def _make_room(store: Store) -> None:
    with store.reading() as connection:
        excess = names.count(connection)[0] - int(_CROWDED * MAX_ASSETS)
        refusals = names.last_refusals(connection, _NO_ROOM) if excess >= 0 else {}
        crowding = names.least_promising(connection, store.listed)[:excess] if excess > 0 else []
    message = (
        f"The store reached its limit of {MAX_ASSETS:,} names, so readings under new names were set aside, "
        "and a new tank may go unwatched. Known and listed assets are watched as before. Check that "
        "readings.asset is the right column, then run `tankwatch asset delete --on-probation`."
    )
    # For as long as a refused tank may take to try again.
    waits = {source: max(patience(store.site.spacing_of(source)), HOUR) for source in refusals}
    stand(store, ASSET_LIMIT, {one: message for one, time in refusals.items() if now() - time < waits[one]})
    _drop(store, crowding, "the store needed room for new names")


def _drop(store: Store, chosen: list[str], why: str) -> None:
    """In several transactions, so that readings go on between them."""
    for part in in_parts(chosen):
        with store.transaction() as connection:
            if due := [name for name, one in standing.locked(connection, part).items() if one.on_probation]:
                standing.remove(connection, due)
                note = f"{counted(len(due), 'name')} on probation, as {why}: {some_of(due)}"
                record(
                    connection,
                    Entry(now(), "tankwatch", "daemon", "delete_asset", "", None, None, None, note),
                )
