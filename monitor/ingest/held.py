"""Held rows know their fields by position, so they must be rearranged when the config's fields change."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.unreadable import Unreadable
from monitor.ingest.samples import set_aside

_OTHER_LAYOUT = "it was held while the config changed between wide and long, and is dropped; send it again"
_FIELD_GONE = (
    "it was held while {name} left the config, so that value is dropped; if the field was only renamed, "
    "send the row again"
)


def rearranged(
    held: pl.DataFrame, before: Sequence[str], after: Sequence[str], *, tagged: bool
) -> tuple[pl.DataFrame, list[Unreadable]]:
    """The rows for the fields `after`, and a list of those that lose something. Both use the old names."""
    if tagged != ("field" in held.columns):
        return pl.DataFrame(), set_aside(held, _OTHER_LAYOUT)
    moved = {before.index(name): at for at, name in enumerate(after) if name in before}
    listed = []
    for at, name in enumerate(before):
        if at not in moved:
            has_value = pl.col(f"n{at}").is_not_nan() | pl.any_horizontal(
                False, pl.col(f"^w{at}$").is_not_null()
            )
            rows = held.filter(pl.col("field") == at if tagged else has_value)
            listed += set_aside(rows, _FIELD_GONE.format(name=name))
    if tagged:
        return held.filter(pl.col("field").is_in(list(moved))).with_columns(
            pl.col("field").replace(moved)
        ), listed
    columns = {f"n{at}": pl.lit(np.nan) for at in range(len(after))}
    for old, new in moved.items():
        columns |= {f"{kind}{new}": pl.col(f"{kind}{old}") for kind in "nw" if f"{kind}{old}" in held.columns}
    return held.select("time", "asset", WHERE, **columns), listed
