"""An asset's older readings, compressed in blocks. A range excludes its `end`.

A reading is either a row or in a block. An asset's blocks never overlap, but rows may lie among them: a late
reading, or one that was judged anew. Whoever changes blocks holds the lock on the asset's row.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select
from zstandard import ZstdError

from monitor.arrays import Bools, Ints
from monitor.store.database import StoreBroken
from monitor.store.runs import Run
from monitor.store.schema import blocks

# Readings in a full block, at the least. Longer ones are hardly smaller, and are read whole for one reading.
FULL = 1024
_BLOCK = blocks.c
_CONTENT = (_BLOCK.shape, _BLOCK.readings, _BLOCK.packed)
Time = int | ColumnElement[int]


class Damaged(StoreBroken):
    """A block cannot be read. The rest of the store is as usable as before."""

    def __init__(self, assets: str) -> None:
        super().__init__(f"some stored readings of {assets} are damaged; restore a backup")


def overlapping(asset: str | ColumnElement[str], start: Time, end: Time) -> list[ColumnElement[bool]]:
    """The first is found by its key, so that the cost does not grow with the asset's history."""
    other = blocks.alias().c
    begun = select(func.max(other.first)).where(other.asset == asset, other.first <= start).scalar_subquery()
    own = _BLOCK.asset == asset
    return [own, _BLOCK.first >= func.coalesce(begun, start), _BLOCK.first < end, _BLOCK.last >= start]


def opened(asset: str, shape: int, count: int, packed: bytes) -> Run:
    try:
        return Run.decompressed(shape, count, packed)
    except ZstdError as error:
        raise Damaged(asset) from error


def take_out(connection: Connection, asset: str, start: int, end: int) -> list[Run]:
    """The whole of each block that reaches into the range."""
    found = connection.execute(delete(blocks).where(*overlapping(asset, start, end)).returning(*_CONTENT))
    return [opened(asset, *row) for row in found.all()]


def put(connection: Connection, asset: str, runs: Sequence[Run]) -> None:
    """They follow each other, and no block reaches in among those of one shape."""
    rows: list[dict[str, Any]] = []
    for shape, own in groupby(filter(len, runs), lambda run: run.shape):
        whole = Run.join(list(own))
        for part in np.array_split(np.arange(len(whole)), max(len(whole) // FULL, 1)):
            first, last = whole.times[part[[0, -1]]].tolist()
            content = {"shape": shape, "readings": len(part), "packed": whole[part].compressed()}
            rows.append({"asset": asset, "first": first, "last": last, **content})
    if rows:
        connection.execute(insert(blocks), rows)


def remove(connection: Connection, asset: str, start: int, end: int, goes: Callable[[Ints], Bools]) -> int:
    """Those whose times `goes` picks, which must lie in the range. Gives their number."""
    removed = 0
    for run in take_out(connection, asset, start, end):
        kept = run[~goes(run.times)]
        put(connection, asset, [kept])
        removed += len(run) - len(kept)
    return removed
