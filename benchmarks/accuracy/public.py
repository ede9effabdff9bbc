"""Measure each public set that a folder holds, by the measures that are usual for it."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import find_objects, label
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

import monitor
from benchmarks import learners, scan
from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.recordings import READERS, find
from benchmarks.processes import Run
from benchmarks.tables import head, row
from monitor.arrays import Bools, Ints
from monitor.clock import DAY, MINUTE, SECOND

# An alert needs some readings' evidence, so that of a brief event may come this long after its end.
GRACE = 30 * MINUTE
# A few events are found or missed by luck, so they are counted with warm-ups of these multiples too.
WARMUPS = (1, 0.5, 0.75, 1.5, 2)


def replayed(run: Run) -> tuple[Bools, Ints]:
    """After the warm-up: which readings are outliers, and those at which an `outlier` alert was raised.

    The readings are put on a regular clock. Blank and frozen values rightly raise alerts of other kinds.
    """
    frame = pl.DataFrame(run.values, orient="row", nan_to_null=True)
    instances = {
        f"part_{number}": {"kind": "measurement", "fields": [frame.columns[column] for column in columns]}
        for number, columns in enumerate(run.instances)
    }
    config = {
        "readings": {"time": "time", "every": f"{run.every // SECOND}s"},
        "instances": instances,
        "model": {"warmup": run.warmup},
    }
    start = 20_000 * DAY
    times = pl.Series(start + run.every * np.arange(len(frame))).cast(pl.Datetime("us", "UTC"))
    result = monitor.replay(frame.with_columns(time=times), config)
    raised = result.alerts.filter(kind="outlier")["raised"].dt.epoch("us").to_numpy()
    return result.scores["outlier"].to_numpy()[run.warmup :] > 0, (raised - start) // run.every - run.warmup


def events(faulty: Bools) -> list[slice]:
    return [rows for (rows,) in find_objects(label(faulty)[0])]


def batadal_score(flagged: Bools, faulty: Bools) -> float:
    """S of Taormina et al. (2018): the mean of the balanced accuracy and a score for early detection."""
    unseen = [np.mean(~np.logical_or.accumulate(flagged[attack])) for attack in events(faulty)]
    balanced = (flagged[faulty].mean() + (~flagged[~faulty]).mean()) / 2
    return float((1 - np.mean(unseen) + balanced) / 2)


def by_reading(folder: Path) -> Iterator[str]:
    """Every reading counts by itself: flagging one reading of a fault earns nothing for the others."""
    runs = READERS[folder.name](folder)
    faulty = np.concatenate([run.faulty[run.warmup :] for run in runs])
    scores = {"S": batadal_score} if folder.name == "batadal" else {}
    detectors = {
        "tankwatch": lambda run: replayed(run)[0],
        **PEERS,
        "Flagging everything": lambda run: np.ones(len(run.values) - run.warmup, bool),
    }
    yield head(folder.name, "F1", "Faulty flagged, %", "Healthy flagged, %", *scores)
    for name, detect in detectors.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Duplicate values")
            flagged = np.concatenate([detect(run) for run in runs])
        shares = (f"{100 * flagged[rows].mean():.1f}" for rows in (faulty, ~faulty))
        own = (f"{score(flagged, faulty):.2f}" for score in scores.values())
        yield row(name, f"{f1_score(faulty, flagged):.2f}", *shares, *own)


def by_event(folder: Path) -> Iterator[str]:
    """An event is found by an alert raised during it or within the grace, not by one that was open."""
    runs = READERS[folder.name](folder)
    titles = "Events with an alert", "Other alerts", "A week", "Healthy flagged, %"
    yield head(f"{folder.name}, by warm-up", *titles)
    for multiple in WARMUPS:
        alerted, others, weeks, healthy = [], 0, 0.0, []
        for run in (run._replace(warmup=round(multiple * run.warmup)) for run in runs):
            (flagged, raised), faulty = replayed(run), run.faulty[run.warmup :]
            timely = [range(event.start, event.stop + GRACE // run.every) for event in events(faulty)]
            alerted += [any(at in rows for at in raised.tolist()) for rows in timely]
            others += sum(not any(at in rows for rows in timely) for at in raised.tolist())
            weeks += len(faulty) * run.every / (7 * DAY)
            healthy.append(flagged[~faulty])
        rates = f"{others / weeks:.1f}", f"{100 * np.concatenate(healthy).mean():.1f}"
        yield row(round(multiple * runs[0].warmup), f"{sum(alerted)} of {len(alerted)}", others, *rates)


def of_kdd(folder: Path) -> Iterator[str]:
    yield from scan.measure(find(folder, "*.gz"))


def of_bags(folder: Path) -> Iterator[str]:
    files = sorted(find(folder, "*.npz").parent.glob("*.npz"))
    yield from learners.table(files, shuffles=1, limit=learners.LIMIT)


# By the name of the set's folder.
SETS = {
    **dict.fromkeys(("skab", "batadal", "tep"), by_reading),
    **dict.fromkeys(("gecco", "nab"), by_event),
    "kdd99": of_kdd,
    "mil": of_bags,
}


def measure(folder: Path, names: Sequence[str]) -> Iterator[str]:
    with threadpool_limits(1):
        for name in names:
            yield from SETS[name](folder / name)
            yield ""
