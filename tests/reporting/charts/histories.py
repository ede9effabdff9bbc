"""Histories with made-up scores."""

import numpy as np

from monitor.clock import HOUR
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.ingest.readings import Readings

START = 1_743_465_600_000_000  # 2025-04-01T00:00:00Z


def site_of(fields=("flow", "pressure"), instance="live", **sections):
    instances = {instance: {"kind": "measurement", "fields": list(fields)}}
    return Site.model_validate({"instances": instances, **sections})


def history(assets, each, fields=2):
    """Hourly readings in time order, with values between 0 and 1 and no outlier."""
    rng, rows = np.random.default_rng(0), np.arange(len(assets) * each)
    names = np.array(assets, object)[rows % len(assets)]
    readings = Readings(START + rows // len(assets) * HOUR, names, rng.random((len(rows), fields)))
    scores = Scores.blank(len(rows), 1)
    scores.score[:], scores.shares[:] = rng.random(len(rows)), 1
    return readings, scores


def make_outlier(scores, row, score, explanation=None):
    scores.score[row], scores.outlier[row], scores.explanations[row] = score, True, explanation


def feed(recorder, readings, scores, batch):
    for start in range(0, len(readings), batch):
        rows = slice(start, start + batch)
        recorder.add(readings[rows], Scores(*(array[rows] for array in vars(scores).values())))
    return recorder
