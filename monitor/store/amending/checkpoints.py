"""Earlier snapshots of each asset's model, so that judging anew need not start from its first reading."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, select

from monitor.store.amending import amendments
from monitor.store.amending.schema import model_checkpoints
from monitor.store.database import put_rows, upsert
from monitor.store.models import Snapshot
from monitor.store.schema import models

_COLUMN = model_checkpoints.c


def last_before(connection: Connection, asset: str, time: int) -> Snapshot | None:
    """The model's own snapshot, if that is early enough."""
    for table in (models, model_checkpoints):
        query = select(table).where(table.c.asset == asset, table.c.time < time)
        if row := connection.execute(query.order_by(table.c.time.desc()).limit(1)).first():
            return Snapshot(*row)
    return None


def replace_from(connection: Connection, asset: str, time: int, new: Sequence[Snapshot]) -> None:
    """The model's own snapshot goes too, if it is no earlier."""
    for table in (models, model_checkpoints):
        connection.execute(delete(table).where(table.c.asset == asset, table.c.time >= time))
    put_rows(connection, model_checkpoints, [vars(snapshot) for snapshot in new])


def make_way(connection: Connection, latest: Sequence[Snapshot], windows: Mapping[str, int]) -> None:
    """The snapshots that these will replace become checkpoints."""
    if not latest:
        return
    names = [snapshot.asset for snapshot in latest]
    copy = upsert(connection, model_checkpoints).from_select(
        models.c.keys(), select(models).where(models.c.asset.in_(names))
    )
    newer = {name: copy.excluded[name] for name in ("carried", "snapshot")}
    connection.execute(copy.on_conflict_do_update(index_elements=["asset", "time"], set_=newer))

    times, edges = defaultdict(list), {one.asset: one.time - windows[one.asset] for one in latest}
    own = select(_COLUMN.asset, _COLUMN.time).where(_COLUMN.asset.in_(names))
    for asset, time in connection.execute(own.order_by(_COLUMN.time)):
        times[asset].append(time)
    for one in amendments.at_stage(connection, "waiting", names):
        edges[one.asset] = min(edges[one.asset], one.first)
    spare = [
        {"name": asset, "at": time}
        for asset, each in times.items()
        for time in set(each) - _needed(each, edges[asset], windows[asset])
    ]
    if spare:
        gone = (_COLUMN.asset == bindparam("name")) & (_COLUMN.time == bindparam("at"))
        connection.execute(delete(model_checkpoints).where(gone), spare)


def _needed(times: Sequence[int], edge: int, window: int) -> set[int]:
    """The last before the edge, one for each half of the window, and the newest for what is barely late."""
    halves = {time // (window // 2 + 1): time for time in reversed(times) if time >= edge}
    return {*[time for time in times if time < edge][-1:], *halves.values(), times[-1]}
