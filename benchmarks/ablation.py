"""What each part of the streaming scorer buys: take one away, and score the same runs again.

    python -m benchmarks.ablation [FOLDER]

Without FOLDER the processes are simulated. FOLDER holds public data sets, as docs/accuracy.md
describes. Each cell is the average precision of the score, the F1 of the outlier domain, and the percentage
of healthy readings in it.
"""

import argparse
import math
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.accuracy.recordings import READERS
from benchmarks.processes import Run, simulated
from benchmarks.tables import head, row
from monitor.anomaly.bags.instance import Instance
from monitor.arrays import Floats
from monitor.clock import DAY, HOUR

# Where the simple rules call a reading an outlier: in usual distances, and in widths of the usual range.
RECENT_CUT, RANGE_CUT = 2.0, 0.1


def scorer(run: Run) -> Floats:
    from monitor.anomaly.stream import Scorer, Tuning

    instances = [Instance(str(columns), "measurement", columns) for columns in run.instances]
    times, past, rest = run.every * np.arange(len(run.values)), slice(run.warmup), slice(run.warmup, None)
    setup = instances, np.zeros(run.values.shape[1], bool), Tuning(1.0, 14 * DAY, run.every)
    fitted = Scorer.fit(*setup, times[past], run.values[past])
    return fitted.run(times[rest], run.values[rest], np.zeros(run.values[rest].shape, bool)).score


def _past(run: Run, values: pl.Expr, length: int, share: float) -> pl.Expr:
    window = min(max(length // run.every, 1), len(run.values))
    return values.shift().rolling_quantile(share, "linear", window, min_samples=1)


def _worst_field(run: Run, strangeness: pl.Expr) -> Floats:
    table = pl.DataFrame(run.values).fill_nan(None).select(strangeness).fill_nan(0)
    return table.max_horizontal().to_numpy()[run.warmup :].clip(max=1e6)


def recent_rule(run: Run) -> Floats:
    distance = (pl.all() - _past(run, pl.all(), 2 * HOUR, 0.5)).abs()
    return _worst_field(run, distance / _past(run, distance, 7 * DAY, 0.97) / RECENT_CUT)


def range_rule(run: Run) -> Floats:
    low, high = (_past(run, pl.all(), 30 * DAY, share) for share in (0.02, 0.98))
    return _worst_field(run, ((pl.all() - (low + high) / 2).abs() / (high - low) - 0.5).clip(0) / RANGE_CUT)


def plain_length() -> dict[str, Any]:
    """The whitened residual's length stands in for LOF, in the stream and in the calibration."""
    from monitor.anomaly.stream.fitting import survey
    from monitor.anomaly.stream.whitening import dot
    from monitor.compiled import step

    def length(view: Any) -> float:
        return math.sqrt(max(dot(view.placed.whitened, view.placed.whitened), 1.0))

    def lengths(*arguments: Any) -> tuple[Floats, Floats]:
        whitened = survey(*arguments)[1]
        return np.log(np.linalg.norm(whitened, axis=1).clip(1)), whitened

    return {
        "kernel._local_outlier_factor": step(length),
        "fitting.survey": lengths,
        "adoption.survey": lengths,
    }


def uncalibrated() -> dict[str, Any]:
    """Every instance's LOF is scaled as Gaussian noise would have it, whatever its own readings do."""
    return {"charts.HEALTHY": 0.5, "charts.TOP_STEP": 0.0, "charts.MEDIAN_STEP": 0.0}


def closed_key_set() -> dict[str, Any]:
    from monitor.compiled import step

    return {"kernel.is_due": step(lambda keys, mode, rate: False)}


# Each detector, and the names in the scorer that get other values for it.
ROWS: dict[str, tuple[Callable[[Run], Floats], Any]] = {
    "**The whole**": (scorer, {}),
    "Without LOF: the residual's length": (scorer, plain_length),
    "Without new key instances": (scorer, closed_key_set),
    "Without the mixture: one mode": (scorer, {"mixture.MODES": 1}),
    "Without the Fisher vector's refits": (scorer, {"mixture.SIGNIFICANCE": math.inf}),
    "Without weights: no calibration": (scorer, uncalibrated),
    "Without slow feature analysis": (scorer, {"whitening.DISTRUST": 0}),
    "Without the EWMA": (scorer, {"charts.EWMA_LIMIT": 1e9}),
    "Without the MEWMA": (scorer, {"charts.MEWMA_MARGIN": 1e9}),
    "Without the recent past": (scorer, {"kernel.LIMIT": 1e30}),
    "Without habituation": (scorer, {"shift.HABITUAL": 1.0}),
    "Rule: distance from two hours' median": (recent_rule, {}),
    "Rule: outside a month's range": (range_rule, {}),
}


def measure(detect: Callable[[Run], Floats], runs: list[Run]) -> str:
    scores, faulty = [], []
    for run in runs:
        judged = np.ones(len(run.values), bool)
        judged[run.unjudged] = False
        scores.append(np.nan_to_num(detect(run))[judged[run.warmup :]])
        faulty.append(run.faulty[run.warmup :][judged[run.warmup :]])
    score, truth = np.concatenate(scores), np.concatenate(faulty)
    precision, false = average_precision_score(truth, score), 100 * (score[~truth] >= 1).mean()
    return f"{precision:.2f} / {f1_score(truth, score >= 1):.2f} / {false:.1f}"


def line_of(sets: dict[str, list[Run]], name: str) -> str:
    """In a process of its own, with an empty cache: compiled code holds the values that it was built with."""
    detect, changes = ROWS[name]
    with TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"], ExitStack() as stack:
        assert "numba" not in sys.modules, "it would use the product's own cache"
        for target, value in (changes() if callable(changes) else changes).items():
            stack.enter_context(patch(f"monitor.anomaly.stream.{target}", value))
        return row(name, *(measure(detect, runs) for runs in sets.values()))


def public(folder: Path) -> dict[str, list[Run]]:
    return {name: read(folder / name) for name, read in READERS.items() if (folder / name).is_dir()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER")
    folder = parser.parse_args().folder
    sets = public(folder) if folder else simulated()
    if not sets:
        parser.error(f"{folder} holds none of the data sets")
    print(head("", *sets))
    with get_context("spawn").Pool(os.cpu_count(), maxtasksperchild=1) as pool:
        for line in pool.imap(partial(line_of, sets), ROWS):
            print(line, flush=True)
