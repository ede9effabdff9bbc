"""Measure speed and memory beside the peers, in one run. Use an idle machine."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import depot, live, pages, replay, scan, store

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--only", choices=["replay", "scan", "live", "depot", "store", "pages"])
parser.add_argument(
    "--kdd", type=Path, metavar="FILE", help="KDD Cup 99 rows for scan, in place of simulated ones"
)
arguments = parser.parse_args()

parts: dict[str, Callable[[], Iterable[str]]] = {
    "replay": replay.measure,
    "scan": lambda: [*scan.measure(arguments.kdd), scan.long_history()],
    "live": live.measure,
    "depot": depot.measure,
    "store": store.measure,
    # Last, as it ends the run when a page is too slow.
    "pages": pages.measure,
}
for name in [arguments.only] if arguments.only else parts:
    for line in parts[name]():
        print(line, flush=True)
