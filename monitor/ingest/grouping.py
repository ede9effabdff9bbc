"""Find each asset's rows in a batch."""

from collections.abc import Iterator

import numpy as np

from monitor.arrays import Ints, Texts


def asset_codes(assets: Texts) -> tuple[list[str], Ints]:
    """The names in the order of their first rows, and which of them each row has."""
    # Looking a name up costs several comparisons, so it is done once for each run of rows.
    starts = np.flatnonzero(np.append(len(assets) > 0, assets[1:] != assets[:-1]))
    names = assets[starts].tolist()
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    # The narrowest type, because numpy sorts small integers by radix.
    coded = np.fromiter(map(codes.__getitem__, names), np.min_scalar_type(len(codes)), len(names))
    return list(codes), coded.repeat(np.diff(starts, append=len(assets)))


def rows_by_asset(assets: Texts) -> Iterator[tuple[str, Ints]]:
    names, codes = asset_codes(assets)
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)).tolist()
    for name, start, end in zip(names, [0, *ends], ends, strict=False):
        yield name, order[start:end]
