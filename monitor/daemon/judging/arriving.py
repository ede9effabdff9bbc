"""Where the assets of a delivery come from, and whether their readings are history or news."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from monitor.alerts.incident import Change
from monitor.clock import NEVER
from monitor.daemon.work import Delivery, Moves
from monitor.store import assets, incidents, partitions
from monitor.store.assets import AssetRecord
from monitor.store.partitions import Claim
from monitor.store.store import Store


def arriving(
    store: Store, delivery: Delivery, names: Iterable[str], known: Mapping[str, AssetRecord]
) -> dict[str, AssetRecord]:
    """Each one's record before its new readings, under the partition that brings them. Revision 0 is new."""
    history = {claim.name for claim in delivery.claims if claim.backfill}
    unfinished = _backfilling(store) if history else set()
    records = {}
    for name in names:
        partition, stored = delivery.partitions.get(name, ""), known.get(name)
        live = partition not in history or bool(stored and is_past_history(stored, unfinished))
        record = stored or AssetRecord(name, "", "", 0, 0, 0, NEVER)
        records[name] = replace(record, source=delivery.source, partition=partition, live=live)
    return records


def is_live(store: Store, record: AssetRecord) -> bool:
    return record.live or is_past_history(record, _backfilling(store))


def is_past_history(record: AssetRecord, unfinished: set[tuple[str, str]]) -> bool:
    """An asset has one history. A source that is renamed or replaced brings no second one."""
    return record.live or (record.source, record.partition) not in unfinished


def _backfilling(store: Store) -> set[tuple[str, str]]:
    with store.reading() as connection:
        return partitions.backfilling(connection)


def at_its_end(store: Store, claim: Claim) -> tuple[Claim, list[Change]]:
    """The claim once its partition has no more to give, and the incidents that its history leaves open."""
    if not claim.backfill:
        return replace(claim, backlog=False), []
    with store.reading() as connection:
        is_empty = not assets.any_in_partition(connection, claim.source, claim.name)
        untold = incidents.open_in_partition(connection, claim.source, claim.name)
    raised = [Change("raised", incident.raised, incident) for incident in untold]
    return replace(claim, backfill=is_empty, backlog=False), raised


def moves_of(delivery: Delivery, names: Iterable[str], known: Mapping[str, AssetRecord]) -> Moves:
    own = (known[name] for name in names if name in known and known[name].source == delivery.source)
    moves = {record.name: (record.partition, delivery.partitions.get(record.name, "")) for record in own}
    return {name: (before, after) for name, (before, after) in moves.items() if before != after}
