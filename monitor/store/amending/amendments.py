"""Amendments: changes to an asset's past, each on its way through the model and the settlement."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from monitor.arrays import Ints
from monitor.clock import HOUR
from monitor.store.amending.schema import amendments, model_checkpoints
from monitor.store.assets import AssetRecord
from monitor.store.database import in_parts, now
from monitor.store.schema import models

_COLUMN = amendments.c
# `set_aside`: they came while the asset's model failed. `merged`: they were another asset's.
# `damaged`: they fell into a damaged block, so they may have been corrections. These are always left out.
Cause = Literal["late", "corrected", "set_aside", "merged", "damaged"]
# `waiting` for the model, then `judged` and waiting for the settlement, then `done`. Or else `left_out`.
Stage = Literal["waiting", "judged", "done", "left_out"]


@dataclass(frozen=True)
class Amendment:
    asset: str
    first: int
    last: int
    cause: Cause
    readings: int
    stage: Stage = "waiting"
    entered: int = field(default_factory=now)
    # Given by the store.
    serial: int = 0

    @property
    def is_too_old(self) -> bool:
        """A longer `readings.window` would take it up."""
        return self.stage == "left_out" and self.cause != "damaged"


@dataclass(frozen=True)
class Tally:
    """An asset's amendments of one cause and stage."""

    asset: str
    cause: Cause
    stage: Stage
    readings: int
    first: int
    last: int


def edge_of(connection: Connection, asset: AssetRecord, window: int) -> int:
    """The earliest time that can still be judged anew. What is waiting holds the window open."""
    waiting = (_COLUMN.stage == "waiting") & (_COLUMN.asset == asset.name)
    earliest = connection.scalar(select(func.min(_COLUMN.first)).where(waiting))
    edge: int = min(asset.last_time - window, asset.last_time if earliest is None else earliest)
    if asset.kept_since is None:
        return edge
    # Without its first readings, the model can only go on from a snapshot.
    firsts = (
        select(func.min(table.c.time)).where(table.c.asset == asset.name)
        for table in (models, model_checkpoints)
    )
    return max(edge, min(filter(None, map(connection.scalar, firsts)), default=asset.last_time) + 1)


def of_readings(asset: str, times: Ints, cause: Cause, edge: int) -> list[Amendment]:
    """Those before `edge` are left out: by the hour, so that they cast doubt on no period but their own."""

    def spanning(part: Ints) -> Amendment:
        return Amendment(asset, int(part[0]), int(part[-1]), cause, len(part))

    times = np.sort(times)
    old, recent = np.split(times, [np.searchsorted(times, edge)])
    hours = np.split(old, np.flatnonzero(np.diff(old // HOUR)) + 1)
    left_out = [replace(spanning(hour), stage="left_out") for hour in hours if len(hour)]
    return [*left_out, spanning(recent)] if len(recent) else left_out


def of_damage(connection: Connection, asset: str, times: Ints) -> list[Amendment]:
    """For those that have none yet, as a source may give the same rows at every poll."""
    for one in _find(
        connection, _COLUMN.stage == "left_out", _COLUMN.asset == asset, _COLUMN.cause == "damaged"
    ):
        times = times[(times < one.first) | (times > one.last)]
    # All lie before this edge, and so are left out.
    return of_readings(asset, times, "damaged", edge=int(times.max(initial=0)) + 1)


def add(connection: Connection, new: Sequence[Amendment]) -> None:
    if fresh := [one for one in new if one.cause != "set_aside" or not _extends(connection, one)]:
        rows = [{name: value for name, value in asdict(one).items() if name != "serial"} for one in fresh]
        connection.execute(insert(amendments), rows)


def _extends(connection: Connection, one: Amendment) -> bool:
    """An asset that is set aside has one amendment, however many batches come meanwhile."""
    same = update(amendments).where(
        _COLUMN.asset == one.asset, _COLUMN.cause == one.cause, _COLUMN.stage == one.stage
    )
    return bool(
        connection.execute(same.values(last=one.last, readings=_COLUMN.readings + one.readings)).rowcount
    )


def at_stage(connection: Connection, stage: Stage, assets: Collection[str] | None = None) -> list[Amendment]:
    if assets is None:
        return _find(connection, _COLUMN.stage == stage)
    parts = in_parts(sorted(assets))
    return [
        one for part in parts for one in _find(connection, _COLUMN.stage == stage, _COLUMN.asset.in_(part))
    ]


def touching(connection: Connection, start: int, end: int) -> list[Amendment]:
    """Of every asset and stage, with readings after `start` and up to `end`."""
    return _find(connection, _COLUMN.last > start, _COLUMN.first <= end)


def _find(connection: Connection, *conditions: ColumnElement[bool]) -> list[Amendment]:
    rows = connection.execute(select(amendments).where(*conditions).order_by(_COLUMN.serial))
    return [Amendment(**row._mapping) for row in rows]


def move_on(connection: Connection, done: Sequence[Amendment], stage: Stage) -> None:
    for part in in_parts([one.serial for one in done]):
        connection.execute(update(amendments).where(_COLUMN.serial.in_(part)).values(stage=stage))


def tallies(connection: Connection) -> list[Tally]:
    keys = _COLUMN.asset, _COLUMN.cause, _COLUMN.stage
    query = select(*keys, func.sum(_COLUMN.readings), func.min(_COLUMN.first), func.max(_COLUMN.last))
    rows = connection.execute(query.group_by(*keys).order_by(*keys))
    return [
        Tally(asset, cause, stage, int(count), first, last)
        for asset, cause, stage, count, first, last in rows
    ]


def forget_done(connection: Connection, before: int) -> None:
    connection.execute(delete(amendments).where(_COLUMN.stage == "done", _COLUMN.entered < before))
