"""Whether an asset is in the register at all, and whether it is retired."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from monitor.alerts.incident import Incident
from monitor.alerts.registry import is_about_asset
from monitor.config.site import Site
from monitor.engine.snapshot import pack, unpack
from monitor.store import incidents, readings, schema
from monitor.store.assets import AssetRecord
from monitor.store.database import in_parts
from monitor.store.feedback.schema import verdict_bags
from monitor.store.operators.schema import verdicts
from monitor.store.register.columns import OF_ASSET, OF_INCIDENT, OF_POOL
from monitor.store.settlement import states
from monitor.store.settlement.schema import settlements

_ASSET, _INCIDENT = schema.assets.c, schema.incidents.c


@dataclass(frozen=True)
class Holdings:
    readings: int
    incidents: int
    open_incidents: int


def locked(connection: Connection, names: Collection[str]) -> dict[str, AssetRecord]:
    """Those that are stored. No worker can write them until this transaction ends."""
    query = select(schema.assets).order_by(_ASSET.name).with_for_update()
    parts = (connection.execute(query.where(_ASSET.name.in_(part))) for part in in_parts(sorted(names)))
    return {row.name: AssetRecord(*row) for rows in parts for row in rows}


def incidents_of(connection: Connection, names: Sequence[str]) -> list[Incident]:
    """Without those of a source that has the same name."""
    found = (one for part in in_parts(names) for one in incidents.find(connection, _INCIDENT.asset.in_(part)))
    return [one for one in found if is_about_asset(one.kind, one.priority)]


def holdings(connection: Connection, names: Sequence[str]) -> Holdings:
    own = incidents_of(connection, names)
    return Holdings(readings.count(connection, names), len(own), sum(one.cleared is None for one in own))


def set_retired(connection: Connection, names: Sequence[str], time: int | None) -> None:
    """The new revision fences off a batch that is under way, and makes every worker load the model anew."""
    change = update(schema.assets).values(retired=time, revision=_ASSET.revision + 1)
    for part in in_parts(names):
        connection.execute(change.where(_ASSET.name.in_(part)))


def remove(connection: Connection, names: Sequence[str]) -> None:
    """With all that is theirs. An open incident that people were told of stays until they hear its end."""
    for part in in_parts(names):
        connection.execute(delete(schema.assets).where(_ASSET.name.in_(part)))
        connection.execute(delete(schema.aliases).where(schema.aliases.c.name.in_(part)))
        subjects = select(verdicts.c.subject).where(verdicts.c.asset.in_(part))
        connection.execute(delete(verdict_bags).where(verdict_bags.c.subject.in_(subjects)))
        for column in (*OF_POOL, *OF_ASSET, verdicts.c.asset):
            connection.execute(delete(column.table).where(column.in_(part)))
        own = incidents_of(connection, part)
        awaited = incidents.told(connection, [one.id for one in own if one.cleared is None])
        remove_incidents(connection, [one.id for one in own if one.id not in awaited])


def remove_incidents(connection: Connection, ids: Sequence[str]) -> None:
    for part in in_parts(ids):
        for column in (_INCIDENT.id, verdicts.c.incident, *OF_INCIDENT):
            connection.execute(delete(column.table).where(column.in_(part)))


def open_of_retired(connection: Connection, site: Site) -> list[Incident]:
    """With those of a group whose tanks are all retired."""
    retired = select(_ASSET.name).where(_ASSET.retired.is_not(None))
    names = set(connection.scalars(retired)) if site.groups else set()
    groups = [group for group, tanks in site.groups.items() if names.issuperset(tanks)]
    own = _INCIDENT.asset.in_(retired) | _INCIDENT.asset.in_(groups)
    found = incidents.find(connection, incidents.IS_OPEN, own)
    return [one for one in found if is_about_asset(one.kind, one.priority)]


def open_of_deleted(connection: Connection, site: Site) -> list[Incident]:
    """Those that name neither an asset nor a group."""
    stored = select(_ASSET.name).where(_ASSET.name == _INCIDENT.asset).exists()
    found = incidents.find(
        connection, incidents.IS_OPEN, ~stored, _INCIDENT.asset.not_in(select(settlements.c.pool))
    )
    return [one for one in found if is_about_asset(one.kind, one.priority) and one.asset not in site.groups]


def close_in_settlements(connection: Connection, site: Site, closed: Sequence[Incident]) -> None:
    """Or their next round would open them again."""
    ends = {one.id: one.cleared for one in closed}
    for pool in sorted({site.pool_of(one.asset) or one.asset for one in closed} & states.pools(connection)):
        own = settlements.c.pool == pool
        state = unpack(connection.scalars(select(settlements.c.snapshot).where(own).with_for_update()).one())
        for incident in filter(None, (item["incident"] for item in state["register"]["items"])):
            if (key := Incident.restore(incident).id) in ends:
                incident["cleared"] = ends[key]
        change = {"snapshot": pack(state), "revision": settlements.c.revision + 1}
        connection.execute(update(settlements).where(own).values(change))


def settled_among(connection: Connection, ids: Sequence[str]) -> set[str]:
    query = select(_INCIDENT.id).where(_INCIDENT.settled)
    return {key for part in in_parts(ids) for key in connection.scalars(query.where(_INCIDENT.id.in_(part)))}
