"""Small sites and files for the tests of input."""

import math
from pathlib import Path

from monitor.clock import iso
from monitor.config.site import Site
from monitor.ingest.history import History

SAMPLES = Path(__file__).parent.parent / "samples"


def site_of(names=("level", "temp"), readings=None, **sections):
    return Site.model_validate(
        {
            "readings": {"time": "time", "asset": "tank"} | (readings or {}),
            "instances": {"live": {"kind": "measurement", "fields": list(names)}},
            **sections,
        }
    )


def rows_of(*parts):
    """Readings as (time, asset, value, ...), with None for what is missing."""
    rows = []
    for readings in parts:
        for at in range(len(readings)):
            values = [None if math.isnan(number) else number for number in readings.numbers[at].tolist()]
            if readings.words is not None:
                values = [word or value for word, value in zip(readings.words[at], values, strict=True)]
            rows.append((iso(readings.times[at]), readings.assets[at], *values))
    return rows


def read(folder, content, site=None, name="readings.csv", **options):
    """A file's rows and its notes."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    history = History(path, site or site_of(), **options)
    return rows_of(*history), "\n".join(history.notes())
