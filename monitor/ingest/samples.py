"""Cleaned rows on their way to becoming readings, as a frame that can be sorted and stored.

The columns are `time`, `asset`, the row's place, and `n0`, `n1`, ... with each field's number, beside
`w0`, `w1`, ... where a field has words. A tagged layout has one value a row: `n0`, `w0` and its `field`.
"""

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.unreadable import Unreadable
from monitor.arrays import Texts
from monitor.clock import iso
from monitor.config.site import Site
from monitor.ingest.bad_cell_counts import BadCellCounts
from monitor.ingest.cells import place_name
from monitor.ingest.readings import Readings


def _shared_texts(column: pl.Series) -> Texts:
    distinct = column.unique()
    return np.asarray(distinct.to_numpy()[column.cast(pl.Enum(distinct)).to_physical().to_numpy()], object)


def readings_of(samples: pl.DataFrame, fields: int) -> Readings:
    if samples.is_empty():
        return Readings.empty(fields)
    numbers, words = np.empty((samples.height, fields)), None
    present = set(samples.columns)
    for at in range(fields):
        numbers[:, at] = samples[f"n{at}"].to_numpy()
        if f"w{at}" in present and samples[f"w{at}"].count():
            words = np.full(numbers.shape, None) if words is None else words
            words[:, at] = samples[f"w{at}"].to_numpy()
    return Readings(samples["time"].to_numpy(writable=True), _shared_texts(samples["asset"]), numbers, words)


def set_aside(samples: pl.DataFrame, reason: str) -> list[Unreadable]:
    rows = samples.select(WHERE, "time", "asset").rows() if samples.height else []
    return [
        Unreadable(place_name(place or f"the row of {asset} at {iso(time)}"), reason, f"{iso(time)}, {asset}")
        for place, time, asset in rows
    ]


class Derivations:
    """A value calculated from a missing one is missing too, however plausible it looks."""

    def __init__(self, site: Site) -> None:
        self._names = site.field_names
        self._rules: list[tuple[int, list[int], list[str], bool]] = []
        for at, name in enumerate(self._names):
            own = [
                a
                for a, keys in site.assets.items()
                if name in keys.fields and "derived_from" in keys.fields[name].model_fields_set
            ]
            for asset in (None, *own):
                if origins := [self._names.index(origin) for origin in site.field(name, asset).derived_from]:
                    self._rules.append((at, origins, own if asset is None else [asset], asset is None))
        self.origins = {origin for _, origins, _, _ in self._rules for origin in origins}

    def apply(self, readings: Readings, counts: BadCellCounts) -> None:
        """Blank such values in place, and count them."""
        changed = bool(self._rules)
        while changed:
            changed = False
            for field, origins, assets, all_but in self._rules:
                lost = np.isnan(readings.numbers[:, origins]).any(axis=1) & ~np.isnan(
                    readings.numbers[:, field]
                )
                lost[lost] = [(asset in assets) != all_but for asset in readings.assets[lost]]
                if lost.any():
                    rows = {
                        "asset": readings.assets[lost].tolist(),
                        "time": readings.times[lost],
                        WHERE: None,
                        "text": pl.Series(readings.numbers[lost, field]).cast(pl.String),
                    }
                    counts.add_rows(self._names[field], "derived from a missing value", pl.DataFrame(rows))
                    readings.numbers[lost, field], changed = np.nan, True
