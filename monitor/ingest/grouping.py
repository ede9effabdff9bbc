"""Find each asset's rows in a batch."""

from collections.abc import Iterator

import numpy as np

from monitor.arrays import Ints, Texts


def rows_by_asset(assets: Texts) -> Iterator[tuple[str, Ints]]:
    names = assets.tolist()
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    # The narrowest type, because numpy sorts small integers by radix.
    coded = np.fromiter(map(codes.__getitem__, names), np.min_scalar_type(len(codes)), len(names))
    order, ends = np.argsort(coded, kind="stable"), np.cumsum(np.bincount(coded)).tolist()
    for name, start, end in zip(codes, [0, *ends], ends, strict=False):
        yield name, order[start:end]
