"""Of rows with the same asset and time, the last version not seen before counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from monitor.arrays import Ints
from monitor.ingest.readings import Cell, Readings
from monitor.ingest.samples import readings_of

# Names a field, or numbers it.
Key = TypeVar("Key", str, int)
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
        versions = [dict(enumerate(cells[first]))]
        for row in later:
            kept[row] = False
            if version := corrected(versions, dict(enumerate(cells[row]))):
                versions.append(version)
                rows[first] = rows[row]
        cells[first], corrections = list(versions[-1].values()), corrections + len(versions) - 1
    settled = Readings.of_cells(readings.times.tolist(), readings.assets.tolist(), cells, fields)
    return Distinct(settled[kept], rows[kept], corrections)


def corrected(versions: Sequence[Mapping[Key, Cell]], cells: Mapping[Key, Cell]) -> dict[Key, Cell] | None:
    """The version in force with these cells in it. None if they say nothing that some version has not."""
    # An empty cell erases nothing, or one broken export would explain any loss away.
    stated = {key: cell for key, cell in cells.items() if cell is not None}
    # A field that a version was stored without is no correction of it.
    if any(all(seen.get(key, cell) == cell for key, cell in stated.items()) for seen in versions):
        return None
    return {**versions[-1], **stated}
