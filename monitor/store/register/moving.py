"""Move an asset's history to another name, which may have a history of its own."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Column, Connection, bindparam, delete, exists, func, insert, select, update

from monitor.engine.outcome import Refit
from monitor.engine.snapshot import pack, unpack
from monitor.store import memos, models, outbox, readings, schema
from monitor.store.amending import amendments, versions
from monitor.store.amending import schema as amending
from monitor.store.amending.amendments import Amendment
from monitor.store.assets import AssetRecord
from monitor.store.database import in_parts, now, put_rows
from monitor.store.feedback.schema import assessments, verdict_bags
from monitor.store.operators import verdicts
from monitor.store.register import pools
from monitor.store.register.columns import NAMING_ASSET, NAMING_INCIDENT, OF_ASSET, OF_INCIDENT
from monitor.store.register.renaming import Renaming
from monitor.store.register.standing import incidents_of
from monitor.store.shape import Shape
from monitor.store.store import Store

_ASSET, _READING, _INCIDENT = schema.assets.c, schema.readings.c, schema.incidents.c
_SNAPSHOTS = (schema.models, amending.model_checkpoints)


def rename(connection: Connection, store: Store, asset: AssetRecord, name: str) -> None:
    """The asset must be locked, and no other may have the name. Its model goes on as it was."""
    renaming = _move(connection, store, asset.name, name)
    for table in _SNAPSHOTS:
        own = table.c.asset == name
        for time, snapshot in connection.execute(select(table.c.time, table.c.snapshot).where(own)).all():
            # A damaged one is rebuilt when it is next needed.
            with suppress(zlib.error):
                renamed = pack(renaming.within(unpack(snapshot)))
                connection.execute(update(table).where(own, table.c.time == time).values(snapshot=renamed))
    connection.execute(
        insert(schema.assets), vars(replace(asset, name=name, revision=_unused_revision(asset)))
    )


def merge(connection: Connection, store: Store, asset: AssetRecord, into: AssetRecord) -> None:
    """Both must be locked. The daemon then judges the joint history anew."""
    name, pair = into.name, (into, asset)
    for one in pair:
        # The two histories may interleave, which blocks cannot.
        readings.unpack(connection, one.name)
    doubled = _keep_as_versions(connection, store.shape, asset.name, name)
    moved = readings.count(connection, [asset.name])
    _move(connection, store, asset.name, name)
    for table in _SNAPSHOTS:
        connection.execute(delete(table).where(table.c.asset == name))

    later = max(pair, key=lambda one: one.last_time)
    joint = replace(
        later,
        name=name,
        revision=_unused_revision(*pair),
        readings=asset.readings + into.readings - doubled,
        kept_since=max((one.kept_since for one in pair if one.kept_since is not None), default=None),
        live=asset.live or into.live,
        set_aside=asset.set_aside or into.set_aside,
        retired=asset.retired and into.retired,
    )
    put_rows(connection, schema.assets, [vars(joint)])
    first = connection.scalars(select(func.min(_READING.time)).where(_READING.asset == name)).one()
    models.record_refits(connection, [Refit(name, joint.last_time, "all", f"merged with {asset.name}")])
    amendments.add(connection, [Amendment(name, first, joint.last_time, "merged", moved)])


def _unused_revision(*records: AssetRecord) -> int:
    """A revision that no worker holds a model at, not even of an earlier asset of that name."""
    return max(now(), *(record.revision + 1 for record in records))


def _keep_as_versions(connection: Connection, shape: Shape, old: str, new: str) -> int:
    """Where both have a reading, the new name's stays in force. Gives the number of such times."""
    own = select(_READING.time).where(_READING.asset == old)
    times = connection.scalars(own.intersect(select(_READING.time).where(_READING.asset == new))).all()
    column = amending.versions.c
    for part in in_parts(times):
        earlier, later = (versions.histories(connection, shape, name, part) for name in (old, new))
        joint = ([replace(one, asset=new) for one in (*earlier[time], *later[time])] for time in part)
        differing = [history for history in joint if any(one.cells != history[0].cells for one in history)]
        connection.execute(
            delete(amending.versions).where(column.asset.in_([old, new]), column.time.in_(part))
        )
        versions.add(connection, shape, [one for history in differing for one in history])
    return len(times)


def _move(connection: Connection, store: Store, old: str, new: str) -> Renaming:
    """All but the new name's row in `assets`, and the incidents inside its models."""
    # In the order of a settlement's round, which would deadlock with any other.
    settled = pools.locked(connection, store.site, old, new)
    taken = set(connection.scalars(select(_INCIDENT.id).where(_INCIDENT.asset == new)))
    renaming = Renaming.of(old, new, incidents_of(connection, [old]), taken)
    connection.execute(delete(schema.assets).where(_ASSET.name == old))
    connection.execute(delete(schema.aliases).where(schema.aliases.c.name == new))
    for column in (*OF_ASSET, *NAMING_ASSET):
        _give_rows(connection, column, old, new)
    connection.execute(insert(schema.aliases), {"name": old, "asset": new})
    pools.move(connection, store.site, settled, renaming)
    _move_incidents(connection, renaming)
    _move_verdicts(connection, renaming)
    _move_messages(connection, renaming)
    _move_doubts(connection, renaming)
    return renaming


def _give_rows(connection: Connection, column: Column[Any], old: str, new: str) -> None:
    """Where the new name has a row with the same key, that one stays."""
    table = column.table
    if column.primary_key:
        twin = table.alias().c
        same = [twin[key.name] == (new if key is column else key) for key in table.primary_key]
        connection.execute(delete(table).where(column == old, exists().where(*same)))
    connection.execute(update(table).where(column == old).values({column: new}))


def _rekey(connection: Connection, column: Column[Any], keys: Mapping[str, str]) -> None:
    if keys:
        change = update(column.table).where(column == bindparam("old")).values({column: bindparam("new")})
        connection.execute(change, [{"old": old, "new": new} for old, new in keys.items()])


def _move_incidents(connection: Connection, renaming: Renaming) -> None:
    for key, one in renaming.incidents.items():
        change = {"id": one.id, "asset": one.asset, "raised": one.raised, "cleared": one.cleared}
        connection.execute(update(schema.incidents).where(_INCIDENT.id == key).values(change))
    for column in (*OF_INCIDENT, *NAMING_INCIDENT):
        _rekey(connection, column, {key: one.id for key, one in renaming.incidents.items()})


def _move_verdicts(connection: Connection, renaming: Renaming) -> None:
    """Each is given anew, so that the learner sees a change. On one window, the new name's stays."""
    for verdict in verdicts.in_force(connection, [renaming.old]):
        incident = verdict.incident and renaming.id(verdict.incident)
        moved = replace(verdict, asset=renaming.new, incident=incident)
        verdicts.withdraw(connection, verdict)
        if not verdicts.about(connection, [moved.subject]):
            verdicts.give(connection, moved)
            _give_rows(connection, verdict_bags.c.subject, verdict.subject, moved.subject)
    column = assessments.c
    for key, similar in connection.execute(select(column.incident, column.similar)).all():
        if any(one["asset"] == renaming.old for one in similar or ()):
            renamed = [
                one | {"asset": renaming.name(one["asset"]), "incident": renaming.id(one["incident"])}
                for one in similar
            ]
            connection.execute(update(assessments).where(column.incident == key).values(similar=renamed))


def _move_messages(connection: Connection, renaming: Renaming) -> None:
    """What each channel has told and has yet to tell, so that whoever heard of an incident hears its end."""
    if not renaming.incidents:
        return
    column, memo = schema.outbox.c, schema.memos.c
    waiting = select(column.id, column.body).where(column.channel.startswith(outbox.NOTIFY))
    for key, body in connection.execute(waiting).all():
        if (event := json.loads(body))["id"] in renaming.incidents:
            renamed = json.dumps(event | {"id": renaming.id(event["id"]), "asset": renaming.new})
            connection.execute(update(schema.outbox).where(column.id == key).values(body=renamed))
    for channel in connection.scalars(select(memo.name).where(memo.name.startswith(outbox.NOTIFY))).all():
        told = memos.recall_locked(connection, channel) or ()
        memos.remember(connection, channel, sorted(map(renaming.id, told)))


def _move_doubts(connection: Connection, renaming: Renaming) -> None:
    if renaming.incidents and (doubted := memos.recall_locked(connection, memos.DOUBTED)):
        memos.remember(connection, memos.DOUBTED, {renaming.id(key): doubt for key, doubt in doubted.items()})
