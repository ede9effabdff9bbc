"""Some of a replay's assets, in whole pools, so that they can be judged apart from the others."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.config.site import Site
from monitor.engine.compiling import needs_compiling
from monitor.engine.fleet import Fleet
from monitor.engine.found import Found
from monitor.engine.lapses import lacks_inventory
from monitor.engine.outcome import Scores
from monitor.engine.settlement.past import Track
from monitor.engine.settlement.replayed import Settlements
from monitor.engine.tank_history import TankHistory
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.ledger import only_fields


class Shard:
    def __init__(self, site: Site, tickets: Sequence[Ticket], ledger_fields: Sequence[str]) -> None:
        self._site, self._fleet, self._settlements = site, Fleet(site), Settlements(site, tickets)
        self._found, self._ledger_fields = Found(), list(ledger_fields)

    def needs_compiling(self) -> bool:
        return needs_compiling()

    def take(self, readings: Readings) -> Scores:
        site, found, outcome = self._site, self._found, self._fleet.process(readings)
        found.refits += outcome.refits
        for bad in outcome.bad_cells:
            found.texts[bad.field] += bad.cells
        changed = [*(change.incident for change in outcome.changes), *outcome.open]
        found.incidents |= {incident.id: incident for incident in changed}
        assets = list(rows_by_asset(readings.assets))
        whole = Track(readings.times, readings.numbers, outcome.scores.ledger)
        self._settlements.take({asset: whole[rows] for asset, rows in assets if site.pool_of(asset)}, changed)
        for asset, rows in assets:
            if site.inventory_of(asset):
                warmup = self._fleet.status(asset).warmup_among(len(rows))
                tank = found.tanks.setdefault(asset, TankHistory())
                tank.add(readings.times[rows], outcome.scores.ledger.take(rows), warmup)
            elif site.inventory_fields and lacks_inventory(site, asset, readings.numbers[rows]):
                found.without_inventory.add(asset)
        return replace(outcome.scores, ledger=only_fields(outcome.scores.ledger, self._ledger_fields))

    def finish(self) -> Found:
        found, settlements = self._found, self._settlements
        settlements.finish()
        found.incidents |= settlements.incidents
        found.pools_never_judged = set(settlements.never_judged())
        found.tickets_left_out = set(settlements.left_out)
        found.statuses = {asset: self._fleet.status(asset) for asset in self._fleet}
        for asset, tank in found.tanks.items():
            tank.learned = self._fleet.learned(asset)
        return found
