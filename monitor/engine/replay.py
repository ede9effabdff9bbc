"""The daemon's stages over a history: each reading is judged from its past alone."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from connectors.words import counted, some_of
from monitor.alerts.incident import Incident
from monitor.alerts.links import linked
from monitor.alerts.rules.silence import SilenceRule
from monitor.alerts.timeline import Timeline
from monitor.arrays import Ints
from monitor.clock import in_words, span
from monitor.config.site import Site
from monitor.engine.found import Found
from monitor.engine.outcome import Scores
from monitor.engine.processes import Host, OtherProcess, ThisProcess, as_they_answer
from monitor.engine.tank_history import TankHistory
from monitor.engine.unconfirmed import UnconfirmedMovement
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.probation import PROBATION, listed_assets
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.ledger import ENTRY_FIELDS, Unjudged

# The engine pays a fixed price for each asset in a batch, so batches are as large as memory easily allows.
_BATCH_CELLS = 1_500_000
# For each shard: its rows of a batch, and their readings.
_Dealt = list[tuple[Ints, Readings]]


class Part(NamedTuple):
    """One shard's share of a batch, with each asset's readings side by side."""

    # Where they stood in the batch.
    rows: Ints
    readings: Readings
    scores: Scores


class Replay:
    """`source` is the name under which the whole history may fall silent.

    Without `tickets`, tanks are judged as at a site that has none. No result depends on `processes`.
    """

    def __init__(
        self, site: Site, source: str, tickets: Sequence[Ticket] | None = None, processes: int = 1
    ) -> None:
        self._site = site.model_copy(update={"movements": None}) if tickets is None else site
        self._source, self._tickets = source, tickets or ()
        self._listed = listed_assets(site)
        self._timeline = Timeline(span(site.readings.every), lambda name: PROBATION * (name in self._listed))
        self._shard_of_pool: dict[str, int] = {}
        self._shard_sizes = [0] * processes
        # Each with its shard, in the order of their first readings.
        self.assets: dict[str, int] = {}
        self.readings = self.outliers = 0
        self.found = Found()

    def run(
        self,
        chunks: Iterable[Readings],
        ledger_fields: Sequence[str] = ENTRY_FIELDS,
        compile_detector: Callable[[], None] | None = None,
    ) -> Iterator[list[Part]]:
        """Once only. The shards judge a batch while the caller has the one before.

        The parts' ledgers have only `ledger_fields`, as a whole one is half of what a shard hands back.
        `compile_detector` is called first if need be. Without it, each kernel is compiled at its first call.
        """
        dealt = map(self._deal, _in_batches(chunks))
        batch = next(dealt, None)
        new_shard = partial(_new_shard, self._site, self._tickets, ledger_fields)
        host = OtherProcess if len(self._shard_sizes) > 1 else ThisProcess
        with ExitStack() as stack:
            hosts = [stack.enter_context(closing(host(new_shard))) for _ in self._shard_sizes]
            if compile_detector:
                hosts[0].ask(methodcaller("needs_compiling"))
                if hosts[0].answer():
                    compile_detector()
            for shard, one in enumerate(hosts):
                _ask(one, batch, shard)
            while batch:
                following, scores = next(dealt, None), {}
                for shard in as_they_answer(hosts):
                    scores[shard] = hosts[shard].answer()
                    _ask(hosts[shard], following, shard)
                parts = [Part(*own, scores[shard]) for shard, own in enumerate(batch)]
                self.readings += sum(len(part.rows) for part in parts)
                self.outliers += sum(int(part.scores.outlier.sum()) for part in parts)
                yield parts
                batch = following
            for one in hosts:
                self.found += one.answer()

    def _deal(self, readings: Readings) -> _Dealt:
        assets = list(rows_by_asset(readings.assets))
        shards: list[list[Ints]] = [[np.empty(0, np.int64)] for _ in self._shard_sizes]
        for asset, rows in assets:
            shards[self._shard_of(asset)].append(rows)
        self._timeline.add(readings.times, assets)
        return [(rows, readings.take(rows)) for rows in map(np.concatenate, shards)]

    def _shard_of(self, asset: str) -> int:
        if asset not in self.assets:
            smallest = self._shard_sizes.index(min(self._shard_sizes))
            shard = self._shard_of_pool.setdefault(self._site.pool_of(asset) or asset, smallest)
            self.assets[asset] = shard
            self._shard_sizes[shard] += 1
        return self.assets[asset]

    def tanks(self) -> dict[str, TankHistory]:
        return {asset: self.found.tanks[asset] for asset in self.past_probation(self.found.tanks)}

    def _on_probation(self, asset: str) -> bool:
        return self.found.statuses[asset].readings < PROBATION and asset not in self._listed

    def past_probation(self, among: Container[str]) -> list[str]:
        return [asset for asset in self.assets if asset in among and not self._on_probation(asset)]

    def incidents(self) -> list[Incident]:
        changes = SilenceRule(self._source, now=self._timeline.last_heard).changes(self._timeline)
        silences = {change.incident.id: change.incident for change in changes}
        judged = sorted(self.found.incidents.values(), key=_as_raised)
        return sorted([*linked(self._site, judged, judged), *silences.values()], key=_as_raised)

    def warnings(self) -> list[str]:
        """Where a loss could have raised no alert, and why."""
        found = self.found
        unscored = {asset for asset, status in found.statuses.items() if status.readings <= status.warmup}
        since = " after movements.since" if self._site.movements and self._site.movements.since else ""
        remarks = {
            f"on probation, with fewer than {PROBATION} readings; check the names": list(
                filter(self._on_probation, self.assets)
            ),
            "too few readings to finish the warm-up; give a longer history, or lower model.warmup": (
                self.past_probation(unscored)
            ),
            **self._unjudged(),
            f"too few readings of each tank{since} to judge it against its tickets": sorted(
                found.pools_never_judged
            ),
            "posted too late to be judged; raise movements.window": sorted(found.tickets_left_out),
            "falls booked as shipped without evidence; check them against the paperwork": [
                f"{asset} ({counted(len(falls), 'fall')}, {self._volume_of(falls)})"
                for asset in self.assets
                if asset in found.tanks and (falls := found.tanks[asset].unconfirmed.found)
            ],
            "named under assets in the config, but not in the file": [
                asset for asset in self._site.assets if asset not in self.assets
            ],
        }
        return [f"{some_of(assets)}: {remark}" for remark, assets in remarks.items() if assets]

    def _unjudged(self) -> dict[str, list[str]]:
        tanks = defaultdict(list, {Unjudged.NO_INVENTORY: self.past_probation(self.found.without_inventory)})
        lapses = {asset: lapse for asset, tank in self.tanks().items() if (lapse := tank.lapse)}
        for asset, lapse in sorted(lapses.items(), key=lambda item: -item[1].length):
            tanks[lapse.reason].append(f"{asset} ({in_words(lapse.length)} in all)")
        return {f"not judged, because {why.reason}. {why.remedy}": names for why, names in tanks.items()}

    def _volume_of(self, movements: Iterable[UnconfirmedMovement]) -> str:
        return self._site.units.volume(sum(movement.volume_m3 for movement in movements))


def _new_shard(site: Site, tickets: Sequence[Ticket], ledger_fields: Sequence[str]) -> object:
    # Only where it is to judge. A process that just reads and writes starts sooner without the detector.
    from monitor.engine.shard import Shard

    return Shard(site, tickets, ledger_fields)


def _ask(host: Host, batch: _Dealt | None, shard: int) -> None:
    if batch:
        host.ask(methodcaller("take", batch[shard][1]))
    else:
        host.ask(methodcaller("finish"))


def _as_raised(incident: Incident) -> tuple[int, str, str, str]:
    return incident.raised, incident.asset, incident.kind, incident.id


def _in_batches(chunks: Iterable[Readings]) -> Iterator[Readings]:
    waiting: list[Readings] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(part.numbers.size for part in waiting) >= _BATCH_CELLS:
            yield Readings.join(waiting)
            waiting = []
    if waiting:
        yield Readings.join(waiting)
