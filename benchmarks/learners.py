"""Cross-validated accuracy of the multi-instance learners beside the bag-mean baseline, as a Markdown table.

    python -m benchmarks.learners FOLDER [--shuffles N] [--limit SECONDS]

Each NAME.npz in FOLDER holds `X` (a row per instance), `bag` (each instance's bag, sorted) and `y` (a label
per bag). A cell is the accuracy in percent over stratified 10-fold cross-validation.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.tables import head, row
from monitor import mil
from monitor.arrays import Floats, Ints

FOLDS = 10
# Processor seconds for one method on one set.
LIMIT = 120
LEARNERS = {
    "Bag mean (baseline)": mil.BagMean(),
    "HKMIL": mil.HKMIL(),
    "ELDB, mean": mil.ELDB(),
    "ELDB, Hausdorff": mil.ELDB(metric="hausdorff"),
    "DD": mil.DiverseDensity(),
    "EM-DD": mil.EMDD(),
    "iDD": mil.IDD(),
    "Citation-kNN": mil.CitationKNN(),
    "sMIL": mil.SparseMIL(),
    "mi-SVM": mil.InstanceSVM(),
    "MI-SVM": mil.BagSVM(),
}


def table(files: list[Path], shuffles: int, limit: float) -> Iterator[str]:
    """A line at a time, since a row can take minutes."""
    sets = [_load(file) for file in files]
    yield head("Method", *(file.stem for file in files), "Mean", "Slowest fold, s")
    commonest = [np.unique(labels, return_counts=True)[1].max() / len(labels) for _, labels in sets]
    yield row("Always the larger class", *_percentages(commonest), "")
    for name, learner in LEARNERS.items():
        accuracies, seconds = zip(*(_cell(learner, *data, shuffles, limit) for data in sets), strict=True)
        yield row(name, *_percentages(list(accuracies)), f"{max(seconds):.2f}")


def _cell(learner: Any, bags: list[Floats], labels: Ints, shuffles: int, limit: float) -> tuple[float, float]:
    """The accuracy, or NaN when the time ran out, and the processor seconds per fold."""
    folds = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=shuffles, random_state=0).split(labels, labels)
    right, start = 0, time.process_time()
    for done, (train, test) in enumerate(folds):
        if (spent := time.process_time() - start) > limit * shuffles:
            return np.nan, spent / max(done, 1)
        fitted = clone(learner).fit([bags[i] for i in train], labels[train])
        right += (fitted.predict([bags[i] for i in test]) == labels[test]).sum()
    return right / len(labels) / shuffles, (time.process_time() - start) / FOLDS / shuffles


def _load(file: Path) -> tuple[list[Floats], Ints]:
    with np.load(file) as data:
        instances, owners = data["X"], data["bag"]
        return [instances[owners == bag] for bag in np.unique(owners)], data["y"]


def _percentages(shares: list[float]) -> list[str]:
    return ["unfinished" if np.isnan(share) else f"{100 * share:.1f}" for share in [*shares, np.mean(shares)]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=1, metavar="N", help="repeats to average (default 1)")
    parser.add_argument(
        "--limit",
        type=float,
        default=LIMIT,
        metavar="SECONDS",
        help="processor time per cell and shuffle (default %(default)s)",
    )
    arguments = parser.parse_args()
    if not (found := sorted(arguments.folder.glob("*.npz"))):
        parser.error(f"{arguments.folder} holds no .npz file")
    with threadpool_limits(1):
        for line in table(found, arguments.shuffles, arguments.limit):
            print(line, flush=True)
