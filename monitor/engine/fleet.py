"""Every asset of a site, each judged from its own readings."""

import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress

from monitor.alerts.handover import Known
from monitor.alerts.incident import Change, Incident
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.engine.asset import AssetMonitor
from monitor.engine.in_step import Stages, in_step
from monitor.engine.outcome import Outcome, Scores, Status
from monitor.engine.snapshot import SNAPSHOT_VERSION, Incompatible, pack, unpack
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.inventory.learned import Learned


class Fleet:
    """Results do not depend on how readings are cut into batches, nor on a snapshot in between."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._common_layout = Layout.of(site, None)
        self._assets: dict[str, AssetMonitor] = {}

    def __contains__(self, asset: str) -> bool:
        return asset in self._assets

    def __iter__(self) -> Iterator[str]:
        return iter(self._assets)

    def __len__(self) -> int:
        return len(self._assets)

    def process(
        self,
        readings: Readings,
        spared: Container[str] | None = None,
        absences: Mapping[str, Absences] | None = None,
    ) -> Outcome:
        """A reading that is not later than its asset's latest gets no score and changes nothing.

        An asset whose model fails is dropped. Its fault is raised, and then the fleet is of no more use.
        With `spared`, those assets are passed over, and a fault is only noted.
        `absences` are by asset. All that began before a reading must be given with it.
        """
        outcome = Outcome(Scores.blank(len(readings), len(self._site.instance_names)))
        takes = (
            self._take(asset, readings, rows, outcome.scores, (absences or {}).get(asset, NEVER_ABSENT))
            for asset, rows in rows_by_asset(readings.assets)
            if asset not in (spared or ())
        )
        for own in in_step(takes):
            if own.faults and spared is None:
                raise next(iter(own.faults.values()))
            outcome.add(own)
        return outcome

    def _take(
        self, asset: str, readings: Readings, rows: Ints, scores: Scores, absences: Absences
    ) -> Stages[Outcome]:
        if asset not in self._assets:
            self._assets[asset] = self._new(asset)
        try:
            return (yield from self._assets[asset].take(readings, rows, scores, absences))
        except Exception as error:
            self.drop(asset)
            scores.place(rows, Scores.blank(len(rows), len(self._site.instance_names)))
            return Outcome(scores, faults={asset: error})

    def _new(self, asset: str) -> AssetMonitor:
        layout = Layout.of(self._site, asset) if asset in self._site.assets else self._common_layout
        return AssetMonitor(asset, layout, self._site)

    def accept(self, asset: str, incident_id: str) -> list[Change]:
        """An operator's "new normal". Nothing comes of it for a loss, or for an incident that has cleared."""
        return list(self._assets[asset].accept(incident_id)) if asset in self._assets else []

    def take_over(self, asset: str, known: Known, ended: Sequence[Incident]) -> list[Change]:
        """Go on with the stored incidents. `ended` are those that the model saw clear while it caught up."""
        return self._assets[asset].take_over(known, ended)

    def keep_deadlines(self, asset: str, earlier: bytes) -> None:
        """Of the handover in the snapshot that this model replaces."""
        with suppress(zlib.error):
            if (stored := unpack(earlier))["version"] == SNAPSHOT_VERSION:
                self._assets[asset].keep_deadlines(stored["asset"])

    def status(self, asset: str) -> Status:
        return self._assets[asset].status()

    def learned(self, asset: str) -> Learned | None:
        """None in the warm-up, for an asset without a balance, and until its stock has been known."""
        return self._assets[asset].learned()

    def drop(self, asset: str) -> None:
        self._assets.pop(asset, None)

    def snapshot(self, asset: str) -> bytes:
        monitor = self._assets[asset]
        return pack(
            {"version": SNAPSHOT_VERSION, "layout": monitor.layout.fingerprint, "asset": monitor.state()}
        )

    def restore(self, asset: str, data: bytes) -> None:
        self.drop(asset)
        monitor = self._new(asset)
        try:
            stored = unpack(data)
            if stored["version"] != SNAPSHOT_VERSION:
                raise Incompatible("the snapshot is from another release")
        except zlib.error:
            raise Incompatible("the snapshot is damaged") from None
        if stored["layout"] != monitor.layout.fingerprint:
            raise Incompatible("its instances, fields, inventory or warm-up have changed")
        monitor.restore(stored["asset"])
        self._assets[asset] = monitor
