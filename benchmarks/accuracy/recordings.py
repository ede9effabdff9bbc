"""Read the public recordings as labelled runs. docs/accuracy.md says where each comes from.

A file may lie at any depth of its set's folder, so that a clone of the publisher's repository will do, and
may be gzipped. The grouping of fields into instances is this project's, by the parts of each plant.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.processes import Run
from monitor.clock import HOUR, MINUTE, SECOND

GECCO_ROWS = 7 * 7 * 24 * 60  # seven weeks


def find(folder: Path, pattern: str) -> Path:
    if not (found := sorted([*folder.rglob(pattern), *folder.rglob(f"{pattern}.gz")])):
        raise FileNotFoundError(f"{folder} holds no {pattern}; docs/accuracy.md says where to get it")
    return found[0]


def _table(folder: Path, pattern: str, separator: str = ",") -> pl.DataFrame:
    return pl.read_csv(find(folder, pattern), separator=separator, null_values="NA", infer_schema_length=None)


def _gecco(folder: Path) -> list[Run]:
    table = _table(folder, "*.csv").head(GECCO_ROWS)
    fields = ["Cl", "Cl_2", "pH", "Redox", "Tp", "Leit", "Trueb", "Fm", "Fm_2"]
    instances = ((0, 1, 2, 3), (4, 5, 6), (7, 8))  # chemistry, physics, flow
    return [Run(table[fields].to_numpy(), table["EVENT"].cast(bool).to_numpy(), instances, MINUTE, 2880)]


def _nab(folder: Path) -> list[Run]:
    """The warm-up is NAB's probationary period."""
    runs = []
    for series, every in (("machine", 5 * MINUTE), ("ambient", HOUR)):
        name = f"{series}_temperature_system_failure"
        # NAB's results have a file of each detector's, whose name only ends in the series'.
        table = _table(folder, f"{name}.csv")
        times = table["timestamp"].to_numpy().astype("datetime64[s]")
        during = [(first <= times) & (times <= last) for first, last in _nab_windows(folder, name)]
        runs.append(Run(table[["value"]].to_numpy(), np.any(during, axis=0), ((0,),), every, 750))
    return runs


def _nab_windows(folder: Path, name: str) -> np.ndarray:
    """From NAB's own labels, or from an extract with the columns `series`, `first` and `last`."""
    if (folder / "windows.csv").exists():
        windows = _table(folder, "windows.csv").filter(series=name)["first", "last"].rows()
    else:
        windows = json.loads(find(folder, "combined_windows.json").read_bytes())[f"realKnownCause/{name}.csv"]
    return np.array(windows, "datetime64[us]")


def _skab(folder: Path) -> list[Run]:
    """As on SKAB's leaderboard, each of the 34 runs learns from its first 400 rows."""
    instances = ((0, 1), (2, 6), (4, 5), (3, 7))  # vibration, motor, heat, water
    numbers = {"other": range(1, 15), "valve1": range(16), "valve2": range(4)}
    tables = [_table(folder, f"{part}/{number}.csv", ";") for part in numbers for number in numbers[part]]
    return [
        Run(table[:, 1:9].to_numpy(), table["anomaly"].to_numpy() > 0, instances, SECOND, 400)
        for table in tables
    ]


def _batadal(folder: Path) -> list[Run]:
    year, test = (_table(folder, f"{name}.csv") for name in ("dataset03", "test_dataset"))
    table = pl.concat([year, test], how="vertical_relaxed")
    # Each tank with the pumps or valve that fill it, and the junctions at their two sides.
    zones = [
        {"T1", "PU1", "PU2", "PU3", "J269", "J280"},
        {"T2", "V2", "J14", "J422"},
        {"T3", "PU4", "PU5", "J256", "J300"},
        {"T4", "PU6", "PU7", "J289", "J415"},
        {"T5", "PU8", "PU9", "J302", "J306"},
        {"T6", "T7", "PU10", "PU11", "J307", "J317"},
    ]
    places = [name.split("_")[1] for name in table.columns[1:-1]]
    instances = tuple(tuple(column for column, place in enumerate(places) if place in zone) for zone in zones)
    values = table[:, 1:-1].to_numpy().round(2)  # as the test set is
    return [Run(values, table["ATT_FLAG"].to_numpy() > 0, instances, HOUR, len(year))]


def _tep(folder: Path) -> list[Run]:
    """Each test run follows the normal training run. Its fault begins after 160 rows; run 0 has none."""
    feed, reactor = (*range(4), *range(22, 28), *range(41, 45)), (*range(5, 9), 20, 50)
    stripper = (*range(14, 19), *range(36, 41), 48, 49)
    separator = tuple(sorted(set(range(52)) - {*feed, *reactor, *stripper}))
    normal, runs = np.loadtxt(find(folder, "d00.dat")).T, []
    for fault in range(22):
        values = np.vstack([normal, np.loadtxt(find(folder, f"d{fault:02}_te.dat"))])
        faulty = (np.arange(len(values)) >= len(normal) + 160) & (fault > 0)
        runs.append(Run(values, faulty, (feed, reactor, separator, stripper), 3 * MINUTE, len(normal)))
    return runs


# By the name of the set's folder.
READERS = {"skab": _skab, "batadal": _batadal, "tep": _tep, "gecco": _gecco, "nab": _nab}
