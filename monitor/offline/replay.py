"""The daemon's pipeline over a file: each reading is judged from its past alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from connectors.words import some_of
from monitor.charts.history_report import HistoryReport
from monitor.clock import span
from monitor.config.site import Site
from monitor.core.fleet import Fleet
from monitor.core.grouping import rows_by_asset
from monitor.core.outcome import LEDGER, Outcome, Refit
from monitor.incidents.incident import Incident
from monitor.incidents.links import linked
from monitor.offline.alerts_table import alerts_csv
from monitor.offline.gaps import Gaps
from monitor.offline.injection import Injection
from monitor.offline.results import ALERTS, REPORT, SCORES, Summary, drafts_for
from monitor.offline.scores_table import append_scores
from monitor.readings.batch import Readings
from monitor.readings.history import History

# The core pays a fixed price for each asset in a batch, so batches are as large as memory easily allows.
_BATCH_CELLS = 1_500_000
_DETECTABLE, _HARDLY_EVER = LEDGER.index("detectable_m3_per_day"), 0.1


class _Findings:
    """What is kept from chunk to chunk."""

    def __init__(self, source: str, site: Site) -> None:
        self.readings = self.outliers = 0
        self.refits: list[Refit] = []
        self.texts: Counter[str] = Counter()
        self._incidents: dict[str, Incident] = {}
        self._scored: Counter[str] = Counter()
        self._watched: Counter[str] = Counter()
        self._gaps = Gaps(source, span(site.readings.every))

    def add(self, readings: Readings, outcome: Outcome) -> None:
        self.readings += len(readings)
        self.outliers += int(outcome.scores.outlier.sum())
        self.refits += outcome.refits
        self.texts.update({name: count for (name, _), count in outcome.bad_cells.items()})
        for incident in (*(change.incident for change in outcome.changes), *outcome.open):
            self._incidents[incident.id] = incident
        for asset, rows in rows_by_asset(readings.assets):
            self._gaps.add(asset, readings.times[rows])
            self._scored[asset] += int(np.isfinite(outcome.scores.score[rows]).sum())
            self._watched[asset] += int(np.isfinite(outcome.scores.ledger[rows, _DETECTABLE]).sum())

    def unwatched(self) -> list[str]:
        """The assets whose stock could hardly ever be judged."""
        return [asset for asset, count in self._scored.items() if self._watched[asset] < _HARDLY_EVER * count]

    def incidents(self) -> list[Incident]:
        found = linked(self._incidents.values(), self._incidents.values()) + self._gaps.incidents()
        return sorted(found, key=lambda item: (item.raised, item.asset, item.kind))


def replay(
    file: Path,
    site: Site,
    out: Path,
    *,
    advance: Callable[[int], None] | None = None,
    injection: Injection | None = None,
    title: str = "",
) -> Summary:
    history, fleet = History(file, site, advance=advance), Fleet(site)
    findings, report = _Findings(file.name, site), HistoryReport(site, title or f"Replay of {file.name}")
    with drafts_for(out, file) as drafts:
        with (drafts / SCORES).open("wb") as scores_file:
            for readings in _in_batches(map(injection.apply, history) if injection else history):
                outcome = fleet.process(readings)
                findings.add(readings, outcome)
                append_scores(scores_file, site.instance_names, readings, outcome.scores)
                report.add(readings, outcome.scores)
        incidents = findings.incidents()
        notes = history.notes(findings.texts) + _asset_notes(site, fleet, findings.unwatched())
        notes += [injection.verdict(incidents)] if injection else []
        (drafts / ALERTS).write_text(alerts_csv(incidents), encoding="utf-8", newline="")
        report.write(drafts / REPORT, incidents=incidents, refits=findings.refits, notes=notes)
    return Summary(out, findings.readings, len(fleet), findings.outliers, incidents, notes)


def _in_batches(chunks: Iterable[Readings]) -> Iterator[Readings]:
    waiting: list[Readings] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(part.numbers.size for part in waiting) >= _BATCH_CELLS:
            yield Readings.join(waiting)
            waiting = []
    if waiting:
        yield Readings.join(waiting)


def _asset_notes(site: Site, fleet: Fleet, unwatched: list[str]) -> list[str]:
    statuses = {asset: fleet.status(asset) for asset in fleet}
    unscored = [asset for asset, status in statuses.items() if status.readings <= status.warmup]
    unbalanced = [asset for asset in fleet if site.inventory_fields and not site.inventory_of(asset)]
    absent = [asset for asset in site.assets if asset not in fleet]
    remarks = (
        (unscored, "too few readings to finish the warm-up; give a longer history, or lower model.warmup"),
        (unbalanced, "no stock balance, because the inventory roles are incomplete"),
        (
            [asset for asset in unwatched if site.inventory_of(asset)],
            "a loss would go unseen, because the gauge was out or product could move unmetered nearly all "
            "the time; give inventory the meters, or drop a valve that is left open",
        ),
        (absent, "named under assets in the config, but not in the file"),
    )
    return [f"{some_of(assets)}: {remark}" for assets, remark in remarks if assets]
