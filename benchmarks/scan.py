"""Batch MIL-LOF beside scikit-learn's LOF, on the experiment of the MIL-LOF paper and on a long history.

    python -m benchmarks.scan [--kdd FILE] [--long]

FILE holds KDD Cup 99 connections as published, each with 41 fields and a label, perhaps under a header.
Without it, a simulated table of the same shape stands in. Times are of the scoring alone, on one thread.
"""

import argparse
import math
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.batch import scan_asset
from monitor.arrays import Bools, Floats
from monitor.simulator.terminal import simulate

NORMAL, ODD, TOP, FIELDS, DRAWS = 5000, 50, 71, 41, 4
PEER = "scikit-learn LOF"
INSTANCES = [
    Instance(name, "measurement", tuple(range(first, end)))
    for name, first, end in [("basic", 0, 9), ("content", 9, 22), ("traffic", 22, 31), ("host", 31, 41)]
]


class Draw(NamedTuple):
    values: Floats
    categorical: Bools
    odd: Bools


class Figures(NamedTuple):
    """Means over the draws."""

    seconds: float
    found: float  # of the 50 odd rows, among the 71 highest scores
    auc: float


def compare(kdd: Path | None = None) -> dict[str, Figures]:
    """The figures of `scan`, `scan --published` and the peer, on the same tables."""
    methods: dict[str, Callable[[Draw], Floats]] = {
        "scan": lambda draw: scan_asset(draw.values, draw.categorical, INSTANCES, published=False).score,
        "scan --published": lambda draw: (
            scan_asset(draw.values, draw.categorical, INSTANCES, published=True).score
        ),
        PEER: _peer,
    }
    rows = read_kdd(kdd) if kdd else None
    draws = [_simulated(seed) if rows is None else from_kdd(rows, seed) for seed in range(DRAWS)]
    with threadpool_limits(1):
        trials = [[_trial(method, draw) for method in methods.values()] for draw in draws]
    return {
        name: Figures(*means) for name, means in zip(methods, np.mean(trials, axis=0).tolist(), strict=True)
    }


def measure(kdd: Path | None = None) -> list[str]:
    """The comparison as lines to print."""
    figures = compare(kdd)
    return [f"{NORMAL + ODD:,} {'KDD Cup 99' if kdd else 'simulated'} rows of {FIELDS} fields:"] + [
        f"  {name}: {own.seconds:.3f} s, {figures[PEER].seconds / own.seconds:.2f} times the peer's speed; "
        f"{own.found:.1f} of {ODD} found, AUC {own.auc:.3f}"
        for name, own in figures.items()
    ]


def long_history(tanks: int = 70, rows: int = 1_000_000) -> str:
    terminal = simulate(tanks, days=rows / tanks / 12)
    values, instances = terminal.readings().numbers, Layout.of(terminal.site(), None).instances
    categorical = np.zeros(values.shape[1], bool)
    start = time.process_time()
    with threadpool_limits(1):
        for tank in range(tanks):
            scan_asset(values[tank::tanks], categorical, instances, published=False)
    seconds = time.process_time() - start
    tracemalloc.start()
    scan_asset(values[::tanks], categorical, instances, published=False)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return f"{len(values):,} simulated rows of {tanks} tanks: {seconds:.1f} s, {peak:.0f} MB for one tank"


def _trial(method: Callable[[Draw], Floats], draw: Draw) -> Figures:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        score = method(draw)
        seconds.append(time.process_time() - start)
    return Figures(min(seconds), draw.odd[np.argsort(-score)[:TOP]].sum(), roc_auc_score(draw.odd, score))


def _peer(draw: Draw) -> Floats:
    """With the paper's k and scaling. Categories stay codes, which is the fastest for the peer."""
    with warnings.catch_warnings(action="ignore"):  # about duplicate rows
        model = LocalOutlierFactor(math.isqrt(len(draw.values))).fit(minmax_scale(draw.values))
    return np.asarray(-model.negative_outlier_factor_)


def read_kdd(file: Path) -> pl.DataFrame:
    first = pl.read_csv(file, has_header=False, n_rows=1, infer_schema=False).item(0, 0)
    rows = pl.read_csv(file, has_header=not first.isdigit(), infer_schema_length=None)
    return rows.rename({rows.columns[2]: "service", rows.columns[FIELDS]: "label"})


def from_kdd(rows: pl.DataFrame, seed: int, *, in_turn: bool = True) -> Draw:
    """Normal connections, and attacks taken from each type in turn, or else at random."""
    rows = rows.sample(fraction=1, shuffle=True, seed=seed)
    normal = pl.col("label") == "normal."
    attacks = rows.filter(~normal)
    if in_turn:
        attacks = attacks.sort(pl.int_range(pl.len()).over("label"), maintain_order=True)
    table = pl.concat([rows.filter(normal).head(NORMAL), attacks.head(ODD)])
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    fields = table.drop("label")
    values = fields.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy(order="c")
    return Draw(
        values,
        np.array([kind == pl.String for kind in fields.dtypes]),
        table.select(~normal).to_numpy()[:, 0],
    )


def _simulated(seed: int) -> Draw:
    """A few modes, with noise in some fields. An odd row has three of its fields redrawn."""
    random = np.random.default_rng(seed)
    modes = random.integers(2, size=(8, FIELDS)).astype(float)
    values = modes[random.integers(len(modes), size=NORMAL + ODD)]
    noisy = np.arange(FIELDS) % 4 == 0
    values[:, noisy] += random.normal(0, 0.1, (len(values), noisy.sum()))
    odd = random.permutation(len(values)) < ODD
    for row in np.flatnonzero(odd):
        values[row, random.choice(FIELDS, 3, replace=False)] = random.random(3)
    return Draw(values.round(2), np.zeros(FIELDS, bool), odd)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kdd", type=Path, metavar="FILE")
    parser.add_argument("--long", action="store_true", help="also scan a million rows of 70 tanks")
    arguments = parser.parse_args()
    print(*measure(arguments.kdd), sep="\n")
    if arguments.long:
        print(long_history())
