"""A window of one asset's stored history, thinned for plotting."""

from collections.abc import Sequence

from monitor.charts.recorder import Recorder, Trace
from monitor.config.site import Site
from monitor.store.store import Store

_MOST_READINGS, _MOST_CELLS = 100_000, 3_000_000


def most_readings(site: Site) -> int:
    """How many readings one plot may take from the store."""
    return min(_MOST_READINGS, _MOST_CELLS // (len(site.field_names) + 2 * len(site.instance_names)))


def trace(store: Store, asset: str, start: int, end: int, wanted: Sequence[str] = ()) -> Trace | None:
    """Both ends belong to the window. Of one that holds too many readings, the first are taken."""
    series = store.series(asset, start, end + 1, limit=most_readings(store.site))
    recorder = Recorder(store.site, wanted)
    recorder.add(series.readings, series.scores)
    return next(recorder.traces(), None)
