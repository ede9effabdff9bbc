"""Another detector behind the interface of `tankwatch replay`, so that one yardstick measures both.

    python -m benchmarks.peer published|lof|forest [--alerts N] replay FILE -c SITE -o DIR

Each is fitted on an asset's warm-up and then frozen. The file must be in time order, with numbers only.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from monitor.alerts.incident import Incident
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats
from monitor.config.loader import load_site
from monitor.engine.warmup import warmup_length
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.reporting.results.alerts_table import alerts_csv

HEALTHY_SHARE = 0.99


def _lof(values: Floats, warmup: int, neighbours: int) -> Floats:
    model = LocalOutlierFactor(neighbours, novelty=True).fit(values[:warmup])
    return -np.concatenate([model.negative_outlier_factor_, model.score_samples(values[warmup:])])


def published(values: Floats, layout: Layout, warmup: int) -> tuple[Floats, float]:
    fields = sum(len(instance.columns) for instance in layout.instances)
    scaled, k = MinMaxScaler().fit(values[:warmup]).transform(values), math.isqrt(warmup)
    score = np.sum(
        [len(i.columns) / fields * _lof(scaled[:, i.columns], warmup, k) for i in layout.instances], axis=0
    )
    return score, np.sort(score[:warmup])[-k]


def lof(values: Floats, layout: Layout, warmup: int) -> tuple[Floats, float]:
    score = _lof(StandardScaler().fit(values[:warmup]).transform(values), warmup, 20)
    return score, np.quantile(score[:warmup], HEALTHY_SHARE)


def forest(values: Floats, layout: Layout, warmup: int) -> tuple[Floats, float]:
    score = -IsolationForest(random_state=0).fit(values[:warmup]).score_samples(values)
    return score, np.quantile(score[:warmup], HEALTHY_SHARE)


def main() -> None:
    peers = {peer.__name__: peer for peer in (published, lof, forest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument(
        "--alerts", type=int, default=0, help="alert on this many runs of outliers, highest first"
    )
    parser.add_argument("verb", choices=["replay"])
    parser.add_argument("file", type=Path)
    parser.add_argument("-c", dest="site", type=Path, required=True)
    parser.add_argument("-o", dest="out", type=Path, required=True)
    arguments = parser.parse_args()

    site = load_site(arguments.site)
    readings, layout = Readings.join(list(History(arguments.file, site))), Layout.of(site, None)
    scores, runs = np.full(len(readings), np.nan), []
    for asset, rows in rows_by_asset(readings.assets):
        values = pl.DataFrame(readings.numbers[rows, : len(site.bag_fields)], orient="row", nan_to_null=True)
        warmup = warmup_length(layout.model.warmup, readings.times[rows])
        score, edge = peers[arguments.peer](
            values.fill_null(strategy="forward").fill_null(0).to_numpy(), layout, warmup
        )
        scores[rows[warmup:]] = score[warmup:] / edge
        for first, stop in np.flatnonzero(np.diff(np.r_[0, scores[rows] > 1, 0])).reshape(-1, 2):
            onset, cleared = readings.times[rows[[first, stop - 1]]].tolist()
            peak = rows[first + scores[rows[first:stop]].argmax()]
            runs.append(
                (scores[peak], Incident(asset, "outlier", "low", onset, readings.times[peak], "", cleared))
            )

    arguments.out.mkdir(exist_ok=True)
    table = {"asset": readings.assets.tolist(), "score": scores, "outlier": (scores > 1).astype(int)}
    pl.DataFrame(table, nan_to_null=True).write_csv(arguments.out / "scores.csv")
    highest = sorted(runs, key=lambda run: -run[0])[: arguments.alerts]
    (arguments.out / "alerts.csv").write_text(
        alerts_csv(incident for _, incident in highest), encoding="utf-8"
    )


if __name__ == "__main__":
    main()
