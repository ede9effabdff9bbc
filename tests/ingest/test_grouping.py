import numpy as np
import pytest

from monitor.ingest.grouping import rows_by_asset


@pytest.mark.parametrize(("names", "runs"), [(1, 0), (1, 1), (3, 50), (300, 2000)])
@pytest.mark.parametrize("longest", [1, 20])
def test_each_asset_gets_its_rows_in_the_order_of_first_rows(names, runs, longest):
    chance = np.random.default_rng(0)
    numbers = chance.integers(names, size=runs).repeat(chance.integers(longest, size=runs) + 1)
    assets, expected = [f"T{number}" for number in numbers], {}
    for row, asset in enumerate(assets):
        expected.setdefault(asset, []).append(row)
    found = [(asset, rows.tolist()) for asset, rows in rows_by_asset(np.array(assets, object))]
    assert found == list(expected.items())
