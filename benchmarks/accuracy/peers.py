"""Other detectors, each fitted on a run's warm-up and then frozen. Each flags the readings after it."""

import math

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.processes import Run
from monitor.arrays import Bools, Floats

HEALTHY_SHARE = 0.99


def published(run: Run) -> Bools:
    """MIL-LOF as in its paper, cut at the warm-up's k-th largest factor."""
    scaled, k = _scaled(run, MinMaxScaler()), math.isqrt(run.warmup)
    score = sum(len(columns) * _lof(scaled[:, columns], run.warmup, k) for columns in run.instances)
    return score[run.warmup :] > np.sort(score[: run.warmup])[-k]


def lof(run: Run) -> Bools:
    return _beyond_the_warmup(_lof(_scaled(run, StandardScaler()), run.warmup, 20), run.warmup)


def forest(run: Run) -> Bools:
    values = _filled(run)
    score = -IsolationForest(random_state=0).fit(values[: run.warmup]).score_samples(values)
    return _beyond_the_warmup(score, run.warmup)


PEERS = {"Published MIL-LOF": published, "scikit-learn LOF": lof, "scikit-learn isolation forest": forest}


def _filled(run: Run) -> Floats:
    table = pl.DataFrame(run.values, orient="row", nan_to_null=True)
    return table.fill_null(strategy="forward").fill_null(0).to_numpy()


def _scaled(run: Run, scaler: MinMaxScaler | StandardScaler) -> Floats:
    values = _filled(run)
    return scaler.fit(values[: run.warmup]).transform(values)


def _lof(values: Floats, warmup: int, neighbours: int) -> Floats:
    model = LocalOutlierFactor(neighbours, novelty=True).fit(values[:warmup])
    return -np.concatenate([model.negative_outlier_factor_, model.score_samples(values[warmup:])])


def _beyond_the_warmup(score: Floats, warmup: int) -> Bools:
    return score[warmup:] > np.quantile(score[:warmup], HEALTHY_SHARE)
