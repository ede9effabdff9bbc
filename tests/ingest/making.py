"""Small sites and files for the tests of input."""

import json
import math
from pathlib import Path

from connectors.formats.rows import table_of
from monitor.clock import SECOND, iso
from monitor.config.site import Site
from monitor.ingest.history import History
from monitor.ingest.intake import Intake

SAMPLES = Path(__file__).parent.parent / "samples"
START = 1741089600
LONG = {"asset": None, "tag": "tag", "value": "value", "tags": "{asset}_{field}", "quality": "q", "good": "1"}


def at(seconds):
    return iso((START + seconds) * SECOND)


def tagged(*samples):
    return [
        {"time": START + t, "tag": tag, "value": value, "q": int(value != "bad")} for t, tag, value in samples
    ]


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


class Daemon:
    """An intake that is restarted after every batch, with its store in memory."""

    def __init__(self, site):
        self.site, self.state, self.reasons = site, None, []
        # By time and asset, in the order they came: each reading's versions.
        self.readings = {}

    def take(self, rows, now=None, backlog=False):
        return self._store(lambda intake: intake.take(table_of(rows), now, backlog=backlog))

    def flush(self, now):
        return self._store(lambda intake: intake.flush(now))

    def _store(self, step):
        intake = Intake(self.site, self.site.readings, self.state, self)
        taken = step(intake)
        self.state = json.loads(json.dumps(intake.state(), allow_nan=False))
        self.reasons += [row.reason for row in taken.rejected]
        readings = taken.readings
        for *key, cells in zip(readings.times.tolist(), readings.assets, readings.cells(), strict=True):
            versions = self.readings.setdefault(tuple(key), [cells])
            merged = [
                [old if new is None else new for old, new in zip(version, cells, strict=True)]
                for version in versions
            ]
            if all(one != version for one, version in zip(merged, versions, strict=True)):
                versions.append(merged[-1])
        return rows_of(readings)

    def rows(self):
        return [(iso(time), asset, *cells[-1]) for (time, asset), cells in sorted(self.readings.items())]

    def latest(self, names):
        return {asset: time for time, asset in sorted(self.readings) if asset in names}

    def versions(self, asset, start, end):
        return {t: cells for (t, name), cells in self.readings.items() if name == asset and start <= t < end}
