"""Simulated streams, and a scorer run over them."""

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream import Scorer, Tuning
from monitor.clock import DAY, HOUR

START, WARMUP, PER_DAY = 20_000 * DAY, 360, 12
PAIRS = (Instance("pump", "measurement", (0, 1)), Instance("line", "measurement", (2, 3)))
OUTPUTS = (
    "score",
    "outlier",
    "novelty",
    "factors",
    "shares",
    "expected",
    "deviations",
    "standing",
    "changed",
)


def noise(count, fields=4, seed=0):
    return np.random.default_rng(seed).normal(size=(count, fields))


def one(kind, fields):
    return (Instance(kind, kind, tuple(range(fields))),)


class Stream:
    """Fitted to its warm-up. Rows are counted from the first reading after that."""

    def __init__(
        self, values, instances=PAIRS, *, warmup=WARMUP, every=2 * HOUR, adopt_after=14 * DAY, sensitivity=1.0
    ):
        times = START + every * np.arange(len(values))
        self.setup = (instances, np.zeros(values.shape[1], bool), Tuning(sensitivity, adopt_after, every))
        self.scorer = Scorer.fit(*self.setup, times[:warmup], values[:warmup])
        self.times, self.values = times[warmup:], values[warmup:]
        self.hold = np.zeros(self.values.shape, bool)

    def run(self, start=0, end=None):
        rows = slice(start, end)
        return self.scorer.run(self.times[rows], self.values[rows], self.hold[rows])

    def restart(self):
        self.scorer = Scorer.restore(*self.setup, self.scorer.state())


def scored(values, instances=PAIRS, **options):
    return Stream(values, instances, **options).run()


def after_warmup(values):
    """A view to edit, whose rows are those of the scores."""
    return values[WARMUP:]


def causes(result):
    return {cause for _, _, cause in result.refits}
