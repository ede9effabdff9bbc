"""report.html: which tank, since when, how much, and is it the product or the gauge?"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from monitor.alerts.incident import Incident
from monitor.alerts.registry import LOSSES
from monitor.alerts.wording import severity
from monitor.config.site import Site
from monitor.engine.outcome import Refit, Scores
from monitor.engine.tank_history import TankHistory
from monitor.ingest.readings import Readings
from monitor.inventory.matching.movements import Movement, count_states
from monitor.inventory.matching.parties import totals_by_party
from monitor.reporting.charts.figure import Marks, figure
from monitor.reporting.charts.pages import environment, plotly_script
from monitor.reporting.charts.recorder import Recorder
from monitor.reporting.charts.summary import AssetSummary

# These bound the file's size. The CSV files beside it are complete.
_MOST_INCIDENTS, _MOST_LISTED, _MOST_PLOTTED, _MOST_NOTES = 300, 1000, 100, 100
_MOST_MOVEMENTS = 30
_SPANS_IN_ALL, _MOST_SPANS_EACH = 50_000, 4096
_PLOTLY_GOES_HERE = "<!-- plotly -->"


class HistoryReport:
    def __init__(self, site: Site, title: str) -> None:
        self._site, self._title, self._recorder = site, title, Recorder(site)

    def add(self, readings: Readings, scores: Scores) -> None:
        """Each asset's readings must come in time order."""
        self._recorder.add(readings, scores)

    def write(
        self,
        path: Path,
        *,
        incidents: Iterable[Incident] = (),
        refits: Iterable[Refit] = (),
        notes: Iterable[str] = (),
        warnings: Iterable[str] = (),
        tanks: Mapping[str, TankHistory] | None = None,
        movements: Sequence[Movement] | None = None,
        timed: bool = True,
        shown: Iterable[str] | None = None,
    ) -> None:
        """Write one file that needs nothing else. Unless `timed`, times are row numbers.

        `shown` are the assets to list, by default all. Those of equal rank keep this order.
        """
        zone = self._site.zone if timed else None
        ranked = sorted(incidents, key=severity)
        incidents_of, refits_of = defaultdict(list), defaultdict(list)
        for incident in ranked:
            for asset in self._site.tanks_in(incident.asset):
                incidents_of[asset].append(incident)
        for refit in refits:
            refits_of[refit.asset].append(refit)
        instances = self._site.instance_names
        traces = {trace.asset: trace for trace in self._recorder.traces()}
        names = traces if shown is None else shown
        assets = [AssetSummary(traces[name], instances, incidents_of[name]) for name in names]
        assets.sort(key=lambda asset: asset.rank)

        plotted = assets[:_MOST_PLOTTED]
        spans = min(_SPANS_IN_ALL // max(len(plotted), 1), _MOST_SPANS_EACH)
        figures = [
            figure(self._site, asset.trace, Marks(asset.incidents, refits_of[asset.trace.asset]), zone, spans)
            for asset in plotted
        ]
        page = environment(zone, self._site.units).get_template("report.html")
        html = page.render(
            title=self._title,
            site_name=self._site.name,
            totals=_totals(assets, ranked),
            incidents=ranked[:_MOST_INCIDENTS],
            assets=assets[:_MOST_LISTED],
            figures=figures,
            anchors={asset.trace.asset: f"asset-{index}" for index, asset in enumerate(plotted)},
            movements=None if movements is None else _movements(movements),
            warnings=list(warnings),
            tanks=tanks or {},
            notes=list(notes)[:_MOST_NOTES],
        )
        before, after = html.split(_PLOTLY_GOES_HERE)
        with path.open("wb") as file:
            file.writelines([before.encode(), b"<script>", plotly_script().read_bytes(), b"</script>"])
            file.write(after.encode())


def _movements(movements: Sequence[Movement]) -> dict[str, object]:
    findings = [found for found in movements if found.state in ("undocumented", "out_of_tolerance")]
    findings.sort(key=lambda found: -abs(found.difference_m3 if found.tickets else found.gauge_m3))
    return {
        "states": count_states(movements),
        "largest": findings[:_MOST_MOVEMENTS],
        "totals": totals_by_party(movements)[:_MOST_MOVEMENTS],
    }


def _totals(assets: list[AssetSummary], incidents: list[Incident]) -> dict[str, object]:
    losses = [incident for incident in incidents if incident.kind in LOSSES and (incident.lost_m3 or 0) > 0]
    return {
        "assets": len(assets),
        "scored": sum(asset.peak is not None for asset in assets),
        "readings": sum(asset.trace.readings for asset in assets),
        "outliers": sum(asset.outliers for asset in assets),
        "first": min((int(asset.trace.envelope.start[0]) for asset in assets), default=None),
        "last": max((int(asset.trace.envelope.end[-1]) for asset in assets), default=None),
        "incidents": len(incidents),
        "open": sum(incident.cleared is None for incident in incidents),
        "losing": len({incident.asset for incident in losses}),
        "lost_m3": sum(incident.lost_m3 or 0 for incident in losses),
        "gauges": sum(incident.kind == "sensor_fault" for incident in incidents),
    }
