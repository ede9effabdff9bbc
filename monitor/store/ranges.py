"""An asset's readings in a range of time, from its rows and its blocks alike. A range excludes its `end`."""

from functools import cache
from operator import itemgetter
from typing import Any, Literal

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    CompoundSelect,
    Connection,
    bindparam,
    cast,
    func,
    null,
    select,
    true,
    union_all,
)

from monitor.store import blocks, schema
from monitor.store.runs import COLUMNS, Run, in_order

UNBOUNDED = 2**62
Kind = Literal["any", "on time", "scored"]
_ROW, _BLOCK = schema.readings.c, schema.blocks.c
_OF_KIND: dict[Kind, ColumnElement[bool]] = {
    "any": true(),
    "on time": ~_ROW.late,
    "scored": _ROW.score.is_not(None),
}


def runs_in(
    connection: Connection,
    asset: str,
    start: int | None,
    end: int | None,
    kind: Kind = "any",
    *,
    limit: int | None = None,
    newest: bool = False,
) -> list[Run]:
    """Oldest first; with `limit`, the first so many, or the newest."""
    start, end, most = _bounded(start, -UNBOUNDED), _bounded(end, UNBOUNDED), _bounded(limit, UNBOUNDED)
    if not most:
        return []
    query, most_blocks = _query(kind, limit is not None, newest), -(-most // blocks.FULL) + 1
    while True:
        values = {"asset": asset, "start": start, "end": end, "rows": most, "blocks": most_blocks}
        found: list[Any] = sorted(connection.execute(query, values).all(), key=itemgetter(1))
        packed, runs, count = [one for one in found if one[2] is None], [], 0
        for shape, *_, frame, length in reversed(packed) if newest else packed:
            if count < most:
                runs.append(_fitting(blocks.opened(asset, shape, length, frame), start, end, kind))
                count += len(runs[-1])
        if count >= most or len(packed) < most_blocks:
            rows = Run.of_rows([one for one in found if one[2] is not None] if packed else found)
            return _only(in_order([*runs, *rows]), most, newest)
        # The blocks were short, or held few of that kind.
        most_blocks *= 4


def _bounded(number: int | None, default: int) -> int:
    return default if number is None else max(-UNBOUNDED, min(int(number), UNBOUNDED))


@cache
def _query(kind: Kind, is_limited: bool, newest: bool) -> CompoundSelect[Any]:
    """One statement, so that a reading that is being packed is seen once. A block's `late` is null."""
    asset, most = bindparam("asset", type_=schema.Key), bindparam("rows", type_=BigInteger)
    start: blocks.Time = bindparam("start", type_=BigInteger)
    end: blocks.Time = bindparam("end", type_=BigInteger)
    rows = (
        select(*(_ROW[name] for name in COLUMNS), cast(null(), BigInteger).label("readings"))
        .where(_ROW.asset == asset, _ROW.time >= start, _ROW.time < end, _OF_KIND[kind])
        .order_by(_ROW.time.desc() if newest else _ROW.time)
    )
    if is_limited:
        # No block is fetched from beyond the last of the rows that are asked for.
        reach = rows.with_only_columns(_ROW.time).offset(most - 1).limit(1).scalar_subquery()
        start, end = (func.coalesce(reach, start), end) if newest else (start, func.coalesce(reach, end))
    lacking = (cast(null(), _ROW[name].type).label(name) for name in COLUMNS[2:-1])
    packed = (
        select(_BLOCK.shape, _BLOCK.first, *lacking, _BLOCK.packed, _BLOCK.readings)
        .where(*blocks.overlapping(asset, start, end))
        .order_by(_BLOCK.first.desc() if newest else _BLOCK.first)
        .limit(bindparam("blocks", type_=BigInteger))
    )
    both = union_all(select(rows.limit(most).subquery()), select(packed.subquery()))
    return both.execution_options(binary=True)


def _fitting(run: Run, start: int, end: int, kind: Kind) -> Run:
    if run.times[0] < start or run.times[-1] >= end:
        run = run[slice(*np.searchsorted(run.times, [start, end]))]
    if kind == "any":
        return run
    unfit = run.late if kind == "on time" else np.isnan(run.score)
    return run[~unfit] if unfit.any() else run


def _only(runs: list[Run], count: int, newest: bool) -> list[Run]:
    kept = []
    for run in reversed(runs) if newest else runs:
        if count > 0:
            kept.append(run if len(run) <= count else run[-count:] if newest else run[:count])
        count -= len(run)
    return kept[::-1] if newest else kept
