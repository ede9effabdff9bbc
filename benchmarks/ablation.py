"""What each part of the streaming scorer buys: take one away, and score the same runs again.

    python -m benchmarks.ablation [FOLDER]

Without FOLDER the processes are simulated. FOLDER may hold the public data sets skab, batadal and tep.
Each cell is the percentage of faulty readings in the outlier domain, then that of healthy ones.
"""

import argparse
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import MinMaxScaler

from benchmarks.processes import Run, public, simulated
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream import Scorer, Tuning
from monitor.anomaly.stream.key_set import KeySet, empty_key_set
from monitor.arrays import Bools, Floats
from monitor.clock import DAY, HOUR

# The outlier flags of the readings after the warm-up, and the number of refits.
Detector = Callable[[Run], tuple[Bools, int]]


def scorer(
    run: Run, *, weight: float | None = None, days: int = 14, every: int = 0, learn: bool = True
) -> tuple[Bools, int]:
    instances = [Instance(str(columns), "measurement", columns, weight) for columns in run.instances]
    tuning, (count, fields) = Tuning(1.0, days * DAY, every or run.every), run.values.shape
    times, past, rest = tuning.every * np.arange(count), slice(run.warmup), slice(run.warmup, None)
    fitted = Scorer.fit(instances, np.zeros(fields, bool), tuning, times[past], run.values[past])
    scored = fitted.run(times[rest], run.values[rest], hold=np.full(count - run.warmup, not learn))
    return scored.outlier, len(scored.refits)


def altered(names: dict[str, Any]) -> Detector:
    """The scorer with other values for some of its names. Compiled code must read none of them."""

    def detect(run: Run) -> tuple[Bools, int]:
        with ExitStack() as stack:
            for name, value in names.items():
                stack.enter_context(patch(f"monitor.anomaly.stream.{name}", value))
            return scorer(run)

    return detect


def closed_key_set(fields: int, modes: int) -> KeySet:
    return empty_key_set(fields, modes)._replace(credit=np.array([-math.inf]))


def peer(
    strangeness: Callable[[Floats, Floats], tuple[Floats, Floats]], run: Run, bagged: bool = False
) -> tuple[Bools, int]:
    """Fitted to the warm-up, with the threshold at the warm-up's 99th percentile."""
    scaled = MinMaxScaler().fit(run.values[: run.warmup]).transform(run.values)
    past, rest = np.zeros(run.warmup), np.zeros(len(scaled) - run.warmup)
    for block in [scaled[:, columns] for columns in run.instances] if bagged else [scaled]:
        own, later = strangeness(block[: run.warmup], block[run.warmup :])
        past, rest = past + block.shape[1] * own, rest + block.shape[1] * later
    return rest > np.quantile(past, 0.99), 0


def lof(past: Floats, rest: Floats) -> tuple[Floats, Floats]:
    model = LocalOutlierFactor(math.isqrt(len(past)), novelty=True).fit(past)
    return -model.negative_outlier_factor_, -model.score_samples(rest)


def forest(past: Floats, rest: Floats) -> tuple[Floats, Floats]:
    model = IsolationForest(random_state=0).fit(past)
    return -model.score_samples(past), -model.score_samples(rest)


DETECTORS: dict[str, Detector] = {
    "**tankwatch**": scorer,
    "Nothing learned after the warm-up": partial(scorer, learn=False),
    "Key instances never replaced": altered({"fitting.empty_key_set": closed_key_set}),
    "One mode, no mixture": altered({"fitting.MODES": 1, "modes.MODES": 1}),
    "No Fisher signal, no refits": altered({"modes.SIGNIFICANCE": math.inf}),
    "No Fisher signal, refits on a timer": altered({"modes.SIGNIFICANCE": -math.inf}),
    "Forgetting by count": partial(scorer, every=2 * HOUR),
    "No adoption": partial(scorer, days=10_000),
    "Fixed weights": partial(scorer, weight=1.0),
    "No prediction": altered({"predictor.LEAST_RIDGE": 1e9}),
    "No joint view": altered({"scorer.MOST_JOINED": 0}),
    "No evidence": altered({"composite.SUSTAINED": math.inf, "fitting.REFUSING": math.inf}),
    "No lean": altered({"evidence.LEAST_LEAN": math.inf}),
    "Published MIL-LOF": partial(peer, lof, bagged=True),
    "scikit-learn LOF": partial(peer, lof),
    "scikit-learn isolation forest": partial(peer, forest),
}


def measure(detect: Detector, runs: list[Run]) -> tuple[str, int]:
    found, false, refits = [], [], 0
    for run in runs:
        flagged, count = detect(run)
        judged = np.ones(len(run.values), bool)
        judged[run.unjudged] = False
        faulty, judged = run.faulty[run.warmup :], judged[run.warmup :]
        found.append(flagged[judged & faulty])
        false.append(flagged[judged & ~faulty])
        refits += count
    return f"{100 * np.concatenate(found).mean():.0f} / {100 * np.concatenate(false).mean():.1f}", refits


def table(sets: dict[str, list[Run]]) -> Iterator[str]:
    yield f"| | {' | '.join(sets)} | refits |"
    yield "|---" + "|--:" * (len(sets) + 1) + "|"
    for name, detect in DETECTORS.items():
        cells, refits = zip(*(measure(detect, runs) for runs in sets.values()), strict=True)
        yield f"| {name} | {' | '.join(cells)} | {sum(refits)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER")
    folder = parser.parse_args().folder
    sets = public(folder) if folder else simulated()
    if not sets:
        parser.error(f"{folder} holds none of the folders skab, batadal and tep")
    for line in table(sets):
        print(line, flush=True)
