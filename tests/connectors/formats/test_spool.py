import io

import numpy as np
import polars as pl
import pytest

from connectors.formats import spool


@pytest.mark.parametrize("held", [0, 15_000])
@pytest.mark.parametrize("keys", [1, 7, 5000])
def test_the_sort_is_stable_and_keeps_equal_keys_in_one_table(monkeypatch, keys, held):
    monkeypatch.setattr(spool, "_CELLS_IN_MEMORY", 1)
    random, parked = np.random.default_rng(keys), spool.Spool(io.BytesIO(), "key", held)
    parts = [
        pl.DataFrame({"key": random.integers(keys, size=600), column: random.random(600)})
        for column in ("level", "temperature", "level")
    ]
    for part in parts:
        parked.add(part)
    tables = list(parked.in_order())
    whole = pl.concat(parts, how="diagonal").sort("key", maintain_order=True)
    assert pl.concat(tables, how="diagonal").select(whole.columns).equals(whole)
    assert sum(table["key"].n_unique() for table in tables) == whole["key"].n_unique()
    assert (len(tables) > 1) == (keys > 1)
