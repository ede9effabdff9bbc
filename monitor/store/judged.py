"""What was made of an asset's readings, without the readings. A report reads millions, a column at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.inventory.ledger import ENTRY_FIELDS
from monitor.store.ranges import runs_in
from monitor.store.readings import shapes_of
from monitor.store.shape import Shape


@dataclass(frozen=True)
class Judged:
    times: Ints
    late: Bools
    score: Floats
    outlier: Bools
    explanations: Texts
    # By each of `ENTRY_FIELDS`. Blocks hold it so, and sums run several times faster than over records.
    ledger: Mapping[str, Floats]


def judged_between(connection: Connection, shape: Shape, asset: str, start: int, end: int) -> Judged:
    """From `start` to before `end`, oldest first."""
    runs = runs_in(connection, asset, start, end)
    shapes = shapes_of(connection, shape, runs)
    entries = [shapes[run.shape].entries(run.numbers).T for run in runs]
    columns = np.empty((len(ENTRY_FIELDS), sum(map(len, runs))))
    np.concatenate([columns[:, :0], *entries], axis=1, out=columns)
    return Judged(
        np.concatenate([np.empty(0, np.int64), *(run.times for run in runs)]),
        np.concatenate([np.empty(0, bool), *(run.late for run in runs)]),
        np.concatenate([np.empty(0), *(run.score for run in runs)]),
        np.concatenate([np.empty(0, bool), *(run.outlier for run in runs)]),
        np.concatenate([np.empty(0, object), *(run.explanations for run in runs)]),
        dict(zip(ENTRY_FIELDS, columns, strict=True)),
    )
