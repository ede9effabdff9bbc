"""Choose the window of history that a page plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from monitor.alerts.incident import Incident
from monitor.clock import DAY, HOUR, MINUTE
from monitor.config.site import Site
from monitor.reporting.charts.figure import Marks, figure
from monitor.reporting.charts.recorder import Recorder
from monitor.reporting.charts.summary import AssetSummary, Outlier
from monitor.store.assets import AssetRecord
from monitor.store.store import Store

LENGTHS = {
    "10 minutes": 10 * MINUTE,
    "1 hour": HOUR,
    "6 hours": 6 * HOUR,
    "1 day": DAY,
    "7 days": 7 * DAY,
    "30 days": 30 * DAY,
    "90 days": 90 * DAY,
    "1 year": 365 * DAY,
}
_FEWEST_READINGS, _USUAL_READINGS, _MOST_READINGS, _MOST_CELLS = 12, 360, 100_000, 3_000_000
_CONTEXT_READINGS, _LISTED_OUTLIERS = 60, 8


@dataclass(frozen=True)
class Plot:
    figure: dict[str, Any]
    outliers: list[Outlier]
    # Where it stops short of the window's end, because the window holds too many readings.
    cut_at: int | None


def _most_readings(site: Site) -> int:
    return min(_MOST_READINGS, _MOST_CELLS // (len(site.field_names) + 2 * len(site.instance_names)))


def lengths_for(site: Site, asset: AssetRecord) -> tuple[list[str], str]:
    """The lengths of window that suit the asset's pace, and the one to start with."""
    counts = {name: length / site.spacing_of(asset.source) for name, length in LENGTHS.items()}
    usual = next((name for name, count in counts.items() if count >= _USUAL_READINGS), "1 year")
    most = _most_readings(site)
    return [name for name, n in counts.items() if name == usual or _FEWEST_READINGS <= n <= most], usual


def plot_until(store: Store, asset: AssetRecord, end: int, length: int) -> Plot | None:
    start = end - length
    return _plot(store, asset, start, end, tuple(store.incidents(asset.name, start, end + 1)), ())


def plot_around(
    store: Store, asset: AssetRecord, incident: Incident, key_readings: Sequence[int]
) -> Plot | None:
    """With enough on either side to show what is normal."""
    step = store.site.spacing_of(asset.source)
    until = asset.last_time if incident.cleared is None else incident.cleared
    margin = min(
        max(_CONTEXT_READINGS * step, (until - incident.onset) // 2), _most_readings(store.site) // 4 * step
    )
    return _plot(store, asset, incident.onset - margin, until + margin // 2, (incident,), tuple(key_readings))


# Pages refresh far more often than most assets report. The record's revision changes with every write.
@lru_cache(maxsize=32)
def _plot(
    store: Store,
    asset: AssetRecord,
    start: int,
    end: int,
    incidents: tuple[Incident, ...],
    keys: tuple[int, ...],
) -> Plot | None:
    site, most = store.site, _most_readings(store.site)
    series = store.series(asset.name, start, end + 1, limit=most)
    recorder = Recorder(site, [item.field for incident in incidents for item in incident.evidence])
    recorder.add(series.readings, series.scores)
    for trace in recorder.traces():
        marks = Marks(incidents, store.refits(asset.name, start, end + 1), keys)
        return Plot(
            figure(site, trace, marks, site.zone),
            AssetSummary(trace, site.instance_names).strangest(_LISTED_OUTLIERS),
            int(series.readings.times[-1]) if len(series) == most else None,
        )
    return None
