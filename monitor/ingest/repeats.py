"""Rows with the same asset and time, settled as the daemon would: the last version not seen before counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from monitor.arrays import Ints
from monitor.ingest.readings import Cell, Readings
from monitor.ingest.samples import readings_of

_KEY = ("asset", "time")


class Distinct(NamedTuple):
    readings: Readings
    # The row that last spoke of each reading.
    rows: Ints
    corrections: int


def distinct(samples: pl.DataFrame, fields: int) -> Distinct:
    unseen = samples.select(pl.struct(pl.exclude(WHERE)).is_first_distinct()).to_series()
    rows, samples = np.flatnonzero(unseen.to_numpy()), samples.filter(unseen)
    readings = readings_of(samples, fields)
    groups = samples.select(_KEY).with_row_index().group_by(_KEY).agg("index")["index"]
    rivals = groups.filter(groups.list.len() > 1).to_list()
    if not rivals:
        return Distinct(readings, rows, 0)
    cells, kept, corrections = readings.cells(), np.ones(len(rows), bool), 0
    for first, *later in rivals:
        versions = [cells[first]]
        for row in later:
            kept[row] = False
            if version := _corrected(versions, cells[row]):
                versions.append(version)
                rows[first] = rows[row]
        cells[first], corrections = versions[-1], corrections + len(versions) - 1
    settled = Readings.of_cells(readings.times.tolist(), readings.assets.tolist(), cells, fields)
    return Distinct(settled[kept], rows[kept], corrections)


def _corrected(versions: Sequence[list[Cell]], cells: list[Cell]) -> list[Cell] | None:
    """An empty cell erases nothing, or one broken export would explain any loss away."""

    def laid_over(version: list[Cell]) -> list[Cell]:
        return [a if b is None else b for a, b in zip(version, cells, strict=True)]

    if any(laid_over(version) == version for version in versions):
        return None
    return laid_over(versions[-1])
