"""Propose how often readings come."""

import numpy as np
import polars as pl

from monitor.ingest.proposal.draft import Section

_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000), ("ms", 1))


def _duration(milliseconds: float) -> str:
    """In the largest unit that it is nearly a whole number of, since times jitter."""
    for unit, size in _UNITS:
        count = round(milliseconds / size)
        if count and abs(count * size - milliseconds) <= 0.02 * milliseconds:
            return f"{count}{unit}"
    return f"{max(round(milliseconds), 1)}ms"


def propose_spacing(samples: pl.DataFrame, readings: Section, *, carries: bool) -> None:
    series = ["asset", "field"] if "field" in samples.columns else ["asset"]
    gaps = samples.group_by(series).agg(gap=pl.col("time").unique().sort().diff().median(), rows=pl.len())
    usual = gaps["gap"].drop_nulls().to_numpy()
    if not len(usual):
        readings.put("every", "2h", "Unsure: no asset has two readings.")
        return
    # Tags stored on change are slower than the readings; the busy ones show the pace.
    every = np.quantile(usual, 0.25 if "field" in series else 0.5, method="lower")
    readings.put("every", _duration(float(every) / 1000), "The usual time between an asset's readings.")
    rows = gaps["rows"].to_numpy()
    if "field" in series and not carries and (rows < rows.max() / 2).mean() > 0.2:
        readings.put(
            "carry",
            "30d",
            "Unsure: many tags are rare, as if stored on change, so values are held this long.",
        )
