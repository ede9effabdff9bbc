"""Scores and alerts as InfluxDB points. A point that is sent twice is the same point, so it is kept once."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from connectors.sinks.influxdb.points import line, lines
from monitor.alerts.incident import Change
from monitor.config.site import Site
from monitor.ingest.grouping import rows_by_asset
from monitor.store.readings import Series

PER_MESSAGE = 2500
# Each takes some 100 bytes while it is being written.
_CELLS_AT_ONCE = 100_000
_BOOK_ERROR = "book_error_m3"


def of_alerts(changes: Sequence[Change]) -> Iterator[str]:
    taken: Counter[tuple[object, ...]] = Counter()
    for change in changes:
        incident = change.incident
        tags = {"asset": incident.asset, "kind": incident.kind, "state": change.state}
        fields = {"id": incident.id, "priority": incident.priority, "message": incident.message}
        # Left out otherwise, so that a point which is written anew with another priority keeps it.
        doubt = {"unresolved": 1} if change.unresolved else {}
        amounts = {"lost_m3": incident.lost_m3, "lost_t": incident.lost_t}
        # Two faults that clear at one reading would be one point; the second comes a microsecond later.
        point = (*tags.values(), change.time)
        yield line("tankwatch_alert", tags, {**fields, **amounts, **doubt}, change.time + taken[point])
        taken[point] += 1


def of_scores(site: Site, series: Series) -> list[str]:
    readings, scores = series.readings, series.scores
    columns = {"outlier": scores.outlier, "score": scores.score, _BOOK_ERROR: scores.ledger[_BOOK_ERROR]}
    columns |= {f"factor_{name}": scores.factors[:, i] for i, name in enumerate(site.instance_names)}
    for name in _measurements(site):
        key = f"field_{name}" if name in columns else name
        columns[key] = readings.numbers[:, site.field_names.index(name)]
    if not len(scored := np.flatnonzero(~np.isnan(scores.score))):
        return []
    # InfluxDB does much of its work once for each series in a request.
    ordered = scored[np.concatenate([own for _, own in rows_by_asset(readings.assets[scored])])]
    points = []
    for rows in np.array_split(ordered, 1 + len(ordered) * len(columns) // _CELLS_AT_ONCE):
        assets, fields = readings.assets[rows].tolist(), {key: one[rows] for key, one in columns.items()}
        points += lines("tankwatch_score", "asset", assets, fields, readings.times[rows])
    return points


def _measurements(site: Site) -> list[str]:
    live = (instance for instance in site.instances.values() if instance.kind == "measurement")
    return list(dict.fromkeys(name for instance in live for name in instance.fields))
