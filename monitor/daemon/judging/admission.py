"""Which names a delivery's readings are taken under, and which are set aside."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from connectors.formats.unreadable import Unreadable
from connectors.words import some_of
from monitor.clock import NEVER, iso
from monitor.config.sections import MAX_ASSETS
from monitor.daemon.logs import Throttle
from monitor.daemon.work import Delivery
from monitor.ingest.probation import PROBATION
from monitor.operations.register import RETIRED
from monitor.store.database import Connection
from monitor.store.register import names
from monitor.store.store import Store

log = logging.getLogger(__name__)

_UNLISTED = (
    "the config does not list this asset, and daemon.only_listed_assets is on; add it under `assets`, "
    "or correct the name at its source"
)
NO_ROOM = "the store has no room for a new name; list the asset under `assets`, or delete names that are junk"
# By source and reason, so that one kind of refusal hides no other.
_THROTTLES: defaultdict[tuple[str, str], Throttle] = defaultdict(Throttle)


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
            reasons = dict.fromkeys(_without_room(connection, new, counts), NO_ROOM)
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
    _log_refusals(delivery.source, rejected)
    return replace(
        delivery,
        readings=readings[~aside],
        rejected=[*delivery.rejected, *rejected],
        bad_cells=[one for one in delivery.bad_cells if one.asset not in refused],
    )


def _log_refusals(source: str, rejected: Sequence[Unreadable]) -> None:
    for reason, count in Counter(row.reason for row in rejected).items():
        if _THROTTLES[source, reason].allows():
            assets = some_of(sorted({row.where for row in rejected if row.reason == reason}))
            about = {"source": source, "readings": count, "assets": assets, "reason": reason}
            log.warning("readings set aside", extra=about)
