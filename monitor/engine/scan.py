"""Batch MIL-LOF over a whole history: each reading is judged against all others of its asset."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.batch import MIN_ROWS, scan_asset
from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.ingest.readings import Readings
from monitor.inventory.ledger import blank_ledger
from monitor.inventory.samples import Roles


def scan(
    site: Site, readings: Readings, assets: Mapping[str, Ints], *, published: bool, with_balance: bool
) -> Iterator[tuple[Ints, Scores]]:
    """The rows of each of the `assets`, with their scores."""

    def scan_one(asset: str) -> Scores:
        return _scan_one(site, asset, readings[assets[asset]], published, with_balance)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from zip(assets.values(), pool.map(scan_one, assets), strict=True)


def _scan_one(site: Site, asset: str, readings: Readings, published: bool, with_balance: bool) -> Scores:
    layout = Layout.of(site, asset)
    encoding = Encoding.fit(layout.types, readings.numbers, readings.words)
    values, _ = encoding.encode(readings.numbers, readings.words)
    instances, categorical, ledger = layout.instances, encoding.categorical, blank_ledger(len(values))
    if with_balance and layout.role_columns and len(values) >= MIN_ROWS:
        # Only here, because it loads the compiler.
        from monitor.engine.tank_bag import balanced_history

        values, ledger = balanced_history(Roles.of(site, asset, layout), layout, readings.times, values)
        instances, categorical = layout.scored_instances, np.append(categorical, False)
    result = scan_asset(values, categorical, instances, published=published)
    excess = np.fmax(result.factors - (1 if published else 0), 0)
    shares = excess / np.maximum(excess.sum(axis=1, keepdims=True), 1e-12)
    leaders = np.array([f"{instance.name} stands out most" for instance in instances], object)
    explanations = leaders[shares.argmax(axis=1)]
    explanations[~result.outlier] = None
    return Scores(result.score, result.outlier, result.factors, shares, ledger, explanations)
