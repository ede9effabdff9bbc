"""Measure the figures of docs/accuracy.md, and print them as Markdown.

Without --data, on the project's own simulators. With it, on the public sets in FOLDER.
"""

import argparse
from itertools import chain
from pathlib import Path

from benchmarks.accuracy import public, terminals

parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
parser.add_argument("--data", type=Path, metavar="FOLDER", help="docs/accuracy.md says what it must hold")
parser.add_argument(
    "--only", action="append", choices=[*terminals.SITES, *public.SETS], help="a site, or with --data a set"
)
parser.add_argument("--first-seed", type=int, default=0, metavar="N", help="to draw other terminals")
parser.add_argument("--list", action="store_true", help="each miss, false alert and wrong amount")
options = parser.parse_args()

known = public.SETS if options.data else terminals.SITES
names = options.only or list(known)
if strays := [name for name in names if name not in known]:
    parser.error(f"{strays[0]} is measured {'without' if options.data else 'with'} --data")

if options.data:
    found = [name for name in names if (options.data / name).is_dir()]
    if not found:
        parser.error(f"{options.data} holds none of the folders {', '.join(names)}")
    lacking = [
        f"Not measured: there is no folder {options.data / name}." for name in names if name not in found
    ]
    lines = chain(public.measure(options.data, found), lacking)
else:
    lines = chain(terminals.measure(names, options.first_seed, listed=options.list))
try:
    for line in lines:
        print(line, flush=True)
except FileNotFoundError as error:
    parser.error(str(error))
