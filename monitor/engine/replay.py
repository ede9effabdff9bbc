"""The daemon's stages over a history: each reading is judged from its past alone."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from connectors.words import some_of
from monitor.alerts.incident import Incident
from monitor.alerts.links import linked
from monitor.alerts.rules.silence import SilenceRule
from monitor.alerts.timeline import Timeline
from monitor.clock import span
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome, Refit, Scores
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings

# The engine pays a fixed price for each asset in a batch, so batches are as large as memory easily allows.
_BATCH_CELLS = 1_500_000
_HARDLY_EVER = 0.1


class Replay:
    """`source` is the name under which the whole history may fall silent."""

    def __init__(self, site: Site, source: str) -> None:
        self._site, self.fleet = site, Fleet(site)
        self.readings = self.outliers = 0
        self.refits: list[Refit] = []
        # By field: cells of text where the warm-up showed numbers.
        self.texts: Counter[str] = Counter()
        self._incidents: dict[str, Incident] = {}
        self._scored: Counter[str] = Counter()
        self._watched: Counter[str] = Counter()
        self._source, self._timeline = source, Timeline(span(site.readings.every))

    def run(self, chunks: Iterable[Readings]) -> Iterator[tuple[Readings, Scores]]:
        for readings in _in_batches(chunks):
            outcome = self.fleet.process(readings)
            self._keep(readings, outcome)
            yield readings, outcome.scores

    def _keep(self, readings: Readings, outcome: Outcome) -> None:
        self.readings += len(readings)
        self.outliers += int(outcome.scores.outlier.sum())
        self.refits += outcome.refits
        self.texts.update({name: count for (name, _), count in outcome.bad_cells.items()})
        for incident in (*(change.incident for change in outcome.changes), *outcome.open):
            self._incidents[incident.id] = incident
        assets = list(rows_by_asset(readings.assets))
        self._timeline.add(readings.times, assets)
        for asset, rows in assets:
            self._scored[asset] += int(np.isfinite(outcome.scores.score[rows]).sum())
            self._watched[asset] += int(
                np.isfinite(outcome.scores.ledger["detectable_m3_per_day"][rows]).sum()
            )

    def incidents(self) -> list[Incident]:
        changes = SilenceRule(self._source, now=self._timeline.latest).changes(self._timeline)
        silences = {change.incident.id: change.incident for change in changes}
        found = [*linked(self._incidents.values(), self._incidents.values()), *silences.values()]
        return sorted(found, key=lambda item: (item.raised, item.asset, item.kind))

    def notes(self) -> list[str]:
        """Which assets were not judged, and why."""
        site, fleet = self._site, self.fleet
        statuses = {asset: fleet.status(asset) for asset in fleet}
        unscored = [asset for asset, status in statuses.items() if status.readings <= status.warmup]
        unbalanced = [asset for asset in fleet if site.inventory_fields and not site.inventory_of(asset)]
        unwatched = [
            asset
            for asset, count in self._scored.items()
            if site.inventory_of(asset) and self._watched[asset] < _HARDLY_EVER * count
        ]
        absent = [asset for asset in site.assets if asset not in fleet]
        remarks = (
            (
                unscored,
                "too few readings to finish the warm-up; give a longer history, or lower model.warmup",
            ),
            (unbalanced, "no stock balance, because the inventory roles are incomplete"),
            (
                unwatched,
                "a loss would go unseen, because the gauge was out or product could move unmetered nearly "
                "all the time; give inventory the meters, or drop a valve that is left open",
            ),
            (absent, "named under assets in the config, but not in the file"),
        )
        return [f"{some_of(assets)}: {remark}" for assets, remark in remarks if assets]


def _in_batches(chunks: Iterable[Readings]) -> Iterator[Readings]:
    waiting: list[Readings] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(part.numbers.size for part in waiting) >= _BATCH_CELLS:
            yield Readings.join(waiting)
            waiting = []
    if waiting:
        yield Readings.join(waiting)
