"""What the published method's result on KDD Cup 99 depends on.

    python -m benchmarks.kdd FILE

FILE is as for `benchmarks.scan`, and so are the draws. Each figure is the mean number of the 50 attacks
among the 71 highest scores, for MIL-LOF and for one LOF over all fields.
"""

import argparse
import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import neighbors
from sklearn.preprocessing import scale

from benchmarks.scan import DRAWS, FIELDS, INSTANCES, TOP, Draw, from_kdd, read_kdd
from benchmarks.tables import head, row
from monitor.anomaly.batch.lof import LocalOutlierFactor
from monitor.anomaly.batch.scaling import OneHot, UnitRange
from monitor.arrays import Bools, Floats

SHARES = np.array([len(instance.columns) for instance in INSTANCES]) / FIELDS
CLASSES = {
    "denial of service": "back land neptune pod smurf teardrop",
    "probes": "ipsweep nmap portsweep satan",
    "remote to local": "ftp_write guess_passwd imap multihop phf spy warezclient warezmaster",
    "user to root": "buffer_overflow loadmodule perl rootkit",
}


def _unit_range(values: Floats) -> Floats:
    return UnitRange(values)(values)


def _exact(points: Floats, k: int) -> Floats:
    return LocalOutlierFactor(points, k).fitted.factor


def _of_distinct(points: Floats, k: int) -> Floats:
    distinct, row_of = np.unique(points, axis=0, return_inverse=True)
    return _exact(distinct, k)[row_of]


def _of_scikit_learn(points: Floats, k: int) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # about duplicate rows
        return -neighbors.LocalOutlierFactor(k).fit(points).negative_outlier_factor_


@dataclass(frozen=True)
class Method:
    """The defaults are those of `scan --published`."""

    number: Callable[[Floats], Floats] = _unit_range
    symbol: Callable[[Floats], Floats] = lambda codes: OneHot(codes)(codes)
    lof: Callable[[Floats, int], Floats] = _exact

    def factors(self, draw: Draw) -> Floats:
        """A column for each instance, and a last one for all fields together."""
        fields = [
            (self.symbol if symbolic else self.number)(values)
            for values, symbolic in zip(draw.values.T, draw.categorical, strict=True)
        ]
        blocks = [[fields[column] for column in instance.columns] for instance in INSTANCES]
        k = math.isqrt(len(draw.values))
        return np.column_stack([self.lof(np.column_stack(block), k) for block in [*blocks, fields]])


def _logs(values: Floats) -> Floats:
    return _unit_range(np.log1p(values))


METHODS = {
    "Duplicates: each instance's copies count once": Method(lof=_of_distinct),
    "Duplicates: scikit-learn's guard of 1e-10": Method(lof=_of_scikit_learn),
    "Duplicates: a floor of 0.025 under distances": Method(
        lof=lambda points, k: LocalOutlierFactor(points, k, floor=0.025).fitted.factor
    ),
    "Scaling: standard deviations": Method(number=scale),
    "Scaling: logs, then [0, 1]": Method(number=_logs),
    "Scaling: none": Method(number=lambda values: values),
    "Symbolic fields: numbered": Method(symbol=_unit_range),
    "Symbolic fields: left out": Method(symbol=np.zeros_like),
}
Trials = list[tuple[Floats, Bools]]


def _trials(draws: list[Draw], method: Method) -> Trials:
    return [(method.factors(draw), draw.odd) for draw in draws]


def _found(trials: Trials, weights: Floats) -> list[int]:
    return [odd[np.argsort(-factors @ weights, kind="stable")[:TOP]].sum() for factors, odd in trials]


def _line(name: str, trials: Trials, weights: Floats = SHARES) -> str:
    own, plain = _found(trials, np.r_[weights, 0]), _found(trials, np.eye(len(INSTANCES) + 1)[-1])
    return row(name, f"{np.mean(own):.1f} ({min(own)} to {max(own)})", f"{np.mean(plain):.1f}")


def _of_weights(trials: Trials) -> Iterator[str]:
    yield _line("Weights: equal", trials, np.ones(len(INSTANCES)))
    for instance, alone in zip(INSTANCES, np.eye(len(INSTANCES)), strict=True):
        yield _line(f"Weights: {instance.name} alone", trials, alone)
    # The factors differ by orders of magnitude between instances, so the weights must too.
    grid = [
        np.array(w) for w in itertools.product([0, 0.001, 0.01, 0.1, 0.3, 1], repeat=len(INSTANCES)) if 1 in w
    ]
    best = max(grid, key=lambda weights: sum(_found(trials, np.r_[weights, 0])))
    yield _line(f"Weights: the best of {len(grid)} by the labels, {best.tolist()}", trials, best)


def measure(file: Path) -> Iterator[str]:
    rows = read_kdd(file)

    def drawn(rows: pl.DataFrame, *, in_turn: bool = True) -> list[Draw]:
        return [from_kdd(rows, seed, in_turn=in_turn) for seed in range(DRAWS)]

    yield head("Change", "MIL-LOF", "LOF")
    yield _line("None", usual := _trials(drawn(rows), Method()))
    yield from _of_weights(usual)
    for name, method in METHODS.items():
        yield _line(name, _trials(drawn(rows), method))
    yield _line(
        "Duplicates: repeated rows removed", _trials(drawn(rows.unique(maintain_order=True)), Method())
    )
    web = rows.filter((pl.col("label") != "normal.") | (pl.col("service") == "http"))
    yield _line("Sample: normal HTTP only", _trials(drawn(web), Method()))
    for normal, pool in (("", rows), ("normal HTTP only, ", web)):
        yield _line(f"Sample: {normal}attacks at random", _trials(drawn(pool, in_turn=False), Method()))
        for name, types in CLASSES.items():
            own = pool.filter(pl.col("label").str.strip_suffix(".").is_in(["normal", *types.split()]))
            yield _line(f"Sample: {normal}{name}", _trials(drawn(own), Method()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, metavar="FILE")
    for line in measure(parser.parse_args().file):
        print(line, flush=True)
