"""Reconcile every tank and group over one period, from what the store holds."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from monitor.alerts.incident import Incident
from monitor.alerts.wording import when
from monitor.engine.lapses import Lapse, lacks_inventory
from monitor.ingest.tickets.table import known_places
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.inventory.ledger import Unjudged
from monitor.inventory.matching.movements import Matched, Movement
from monitor.reporting.reconciliation.account import Account
from monitor.reporting.reconciliation.amended import Lacking, lacking_in, unfinished
from monitor.reporting.reconciliation.conclusion import (
    Conclusion,
    awaiting_tickets,
    conclude,
    dated_back,
    doubted,
    qualified,
    why_away,
    why_disputed,
    why_uncounted,
    why_unjudged,
    without_readings,
)
from monitor.reporting.reconciliation.history import Domain, History, history_of, judged_in
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.settled import (
    Member,
    Standing,
    is_disputed,
    members_of,
    movements_in,
    pools_of,
    settled_ledger,
)
from monitor.reporting.reconciliation.uncounted import Uncounted, uncounted_in
from monitor.store.assets import AssetRecord
from monitor.store.away import absences_in_hindsight
from monitor.store.blocks import Damaged
from monitor.store.books import alerts
from monitor.store.database import now
from monitor.store.operators import verdicts
from monitor.store.store import Store

_PRUNED = "Readings of this period have been removed, as daemon.keep_readings asks."
_DAMAGED = "Stored readings that this period needs are damaged. Restore a backup."
_TOO_FEW = "The period has too few readings for an opening and a closing stock."
# This many readings tell whether an asset has a gauge.
_SAMPLE = 100
# So many readings of an account are worth a thread. Each thread holds a period of them in memory.
_LONG, _MOST_THREADS = 10_000, 4
Accounts = dict[str, list[AssetRecord]]


@dataclass(frozen=True)
class TankReport:
    # A tank, or a group.
    asset: str
    conclusion: Conclusion
    reason: str
    # None without two usable readings.
    account: Account | None
    domain: Domain
    # Retention has removed readings that the period needs.
    is_pruned: bool = False
    # The part of the period that was not judged.
    lapse: Lapse | None = None
    # None where no tickets are taken.
    standing: Standing | None = None
    members: tuple[Member, ...] = ()
    # The numbers of the tickets that may be its own, and are not counted.
    in_doubt: Sequence[str] = ()
    disputed: Sequence[Movement] = ()
    lacking: Lacking = field(default_factory=Lacking)
    # No more readings will come to settle it by.
    is_retired: bool = False
    # Its movements, and what they rest on. Those that are not disputed may be left out.
    matched: Matched | None = None
    # Readings that the period needs cannot be read.
    is_damaged: bool = False


@dataclass(frozen=True)
class Report:
    period: Period
    tanks: Sequence[TankReport]
    uncounted: Sequence[Uncounted] = ()

    @property
    def damaged(self) -> set[str]:
        return {tank.asset for tank in self.tanks if tank.is_damaged}


def reconcile(
    store: Store,
    period: Period,
    only: Collection[str] | None = None,
    uncounted: Sequence[Uncounted] | None = None,
    matched: Mapping[str, Matched] | None = None,
    *,
    despite_damage: bool = False,
) -> Report:
    """With `only`, just the tanks and groups of those names. `uncounted` and `matched` save their work.

    With `despite_damage`, an account whose readings are damaged is inconclusive instead of an error.
    """
    # Taken before the figures: one that is judged meanwhile may be missing from them.
    waiting, uncounted = unfinished(store), uncounted_in(store, period) if uncounted is None else uncounted
    found = _tanks(store, period, only, matched or {}, despite_damage)
    openings = {
        one.asset: min(one.account.opening_time, period.start) if one.account else period.start
        for one in found
    }
    lacking = lacking_in(store, openings, period.end, waiting)
    tanks = (_lacking(tank, uncounted, lacking[tank.asset]) for tank in found)
    return Report(period, sorted(tanks, key=lambda tank: tank.asset), uncounted)


def _lacking(tank: TankReport, uncounted: Sequence[Uncounted], lacking: Lacking) -> TankReport:
    own = [one for one in uncounted if tank.asset in one.accounts]
    conclusion, reason = doubted(tank.conclusion, tank.reason, [why_uncounted(own)] if own else [])
    conclusion, reason = without_readings(conclusion, reason, lacking)
    return replace(
        tank, conclusion=conclusion, reason=reason, in_doubt=[one.id for one in own], lacking=lacking
    )


def accounts_of(store: Store, records: Sequence[AssetRecord], period: Period) -> tuple[Accounts, Accounts]:
    """The period's pools, and the assets that are in none."""
    assets = [asset for asset in records if _belongs(store, asset, period)]
    pools = pools_of(store.site, assets, period.end)
    pooled = {tank.name for tanks in pools.values() for tank in tanks}
    return pools, {asset.name: [asset] for asset in assets if asset.name not in pooled}


def _tanks(
    store: Store,
    period: Period,
    only: Collection[str] | None,
    matched: Mapping[str, Matched],
    despite_damage: bool,
) -> list[TankReport]:
    under_way, resting, records = incidents_by_asset(store, period), store.out_of_service(), store.assets()
    places = known_places(store.site, (record.name for record in records))
    with store.reading() as connection:
        absences = absences_in_hindsight(connection, [record.name for record in records])
    pools, alone = accounts_of(store, records, period)

    def report_of(name: str, tanks: list[AssetRecord]) -> TankReport | None:
        if not store.site.inventory_of(tanks[0].name):
            return _without_inventory(store, tanks[0], period)
        away = {tank.name: absences.get(tank.name, NEVER_ABSENT) for tank in tanks}
        histories = (
            history_of(store, one, period, away[one.name], resting=one.name in resting, pooled=name in pools)
            for one in tanks
        )
        if not (found := list(filter(None, histories))):
            return None
        own = incidents_of(name, tanks, under_way, pooled=name in pools)
        if name in pools:
            report = _settled(store, name, tanks, found, period, own, away, places, matched.get(name))
        else:
            report = _concluded(store, name, tanks, found[0], period, own)
        return _with_absences(store, report, away, period)

    def unless_damaged(name: str, tanks: list[AssetRecord]) -> TankReport | None:
        try:
            return report_of(name, tanks)
        except Damaged:
            return TankReport(name, "inconclusive", _DAMAGED, None, Domain.joined([]), is_damaged=True)

    wanted = {name: tanks for name, tanks in (pools | alone).items() if only is None or name in only}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        each = pool.map if _are_long(store, wanted, period) else map
        return list(
            filter(None, each(unless_damaged if despite_damage else report_of, wanted, wanted.values()))
        )


def _are_long(store: Store, accounts: Accounts, period: Period) -> bool:
    """Several accounts, with so many readings that nearly all the work leaves the interpreter free."""
    sources = {tank.source for tanks in accounts.values() for tank in tanks}
    spacings = map(store.site.spacing_of, sources)
    return len(accounts) > 1 and (period.end - period.start) // max(spacings) >= _LONG


def _with_absences(
    store: Store, tank: TankReport, absences: Mapping[str, Absences], period: Period
) -> TankReport:
    first = min(tank.account.opening_time, period.start) if tank.account else period.start
    during = {name: own.between(first, min(period.end, now())) for name, own in absences.items()}
    doubts = why_away(during, tank.account, period, store.site.units)
    conclusion, reason = doubted(tank.conclusion, tank.reason, doubts)
    return replace(tank, conclusion=conclusion, reason=reason)


def _belongs(store: Store, asset: AssetRecord, period: Period) -> bool:
    """A retired one is only in the periods in which it has readings."""
    try:
        return (
            not asset.retired or len(store.series(asset.name, period.start + 1, period.end + 1, limit=1)) > 0
        )
    except Damaged:
        return True


def incidents_by_asset(store: Store, period: Period) -> dict[str, list[Incident]]:
    """Without those that an operator has found to be false."""
    by_asset = defaultdict(list)
    with store.reading() as connection:
        found = alerts.under_way(connection, period.start, period.end)
        given = verdicts.about(connection, [incident.id for incident in found])
    for incident in found:
        if incident.id not in given or given[incident.id].real:
            by_asset[incident.asset].append(incident)
    return by_asset


def incidents_of(
    account: str, tanks: Sequence[AssetRecord], by_asset: Mapping[str, Sequence[Incident]], *, pooled: bool
) -> list[Incident]:
    assets = dict.fromkeys([account, *(tank.name for tank in tanks)])
    return [dated_back(one) if pooled else one for asset in assets for one in by_asset.get(asset, ())]


def _settled(
    store: Store,
    pool: str,
    tanks: list[AssetRecord],
    histories: list[History],
    period: Period,
    under_way: list[Incident],
    absences: Mapping[str, Absences],
    places: Collection[str],
    matched: Matched | None,
) -> TankReport:
    """The ledger is the settlement's, and all else is the tanks' own."""
    times, ledger, standing = settled_ledger(store, pool, tanks, period, absences)
    history = History(
        times,
        ledger,
        Domain.joined([one.domain for one in histories]),
        max((one.lapse for one in histories if one.lapse), key=lambda lapse: lapse.length, default=None),
        any(one.is_pruned for one in histories),
        warmed=min(one.warmed for one in histories),
        began=min(one.began or 0 for one in histories) or None,
    )
    matched = matched or movements_in(store, pool, period, standing.horizon, places)
    disputed = list(filter(is_disputed, matched.movements))
    unticketed = [(one.start, one.end) for one in disputed if one.state == "undocumented"]
    tank = _concluded(store, pool, tanks, history, period, under_way, unticketed)
    conclusion, reason = awaiting_tickets(
        tank.conclusion, tank.reason, standing, under_way, period, store.site
    )
    if disputed:
        conclusion, reason = doubted(conclusion, reason, [why_disputed(disputed, period, store.site.units)])
    ends = (int(times[0]), int(times[-1])) if tank.account else (period.start, period.end)
    members = members_of(store, pool, tanks, ends, absences)
    tank = replace(tank, conclusion=conclusion, reason=reason, is_retired=all(one.retired for one in tanks))
    return replace(tank, standing=standing, members=members, disputed=disputed, matched=matched)


def _concluded(
    store: Store,
    name: str,
    tanks: list[AssetRecord],
    history: History,
    period: Period,
    under_way: list[Incident],
    unticketed: Sequence[tuple[int, int]] = (),
) -> TankReport:
    site, lapse, is_pruned = store.site, history.lapse, history.is_pruned
    if len(history.times) < 2:
        reason = _PRUNED if is_pruned else why_unjudged(lapse) if lapse else _TOO_FEW
        return TankReport(name, "inconclusive", reason, None, history.domain, is_pruned, lapse)
    # A settlement's ledger has the warm-up as judged, and a tank's own has not.
    judged_from = max(period.start, history.warmed)
    account = Account.of(history.times, history.ledger, judged_from, unticketed, history.warm)
    every = max(site.spacing_of(tank.source) for tank in tanks)
    conclusion, reason = conclude(account, under_way, period, every, site)
    if conclusion != "fail" and (is_pruned or period.end > now()):
        conclusion, reason = "inconclusive", _PRUNED if is_pruned else "The period has not ended."
    conclusion, reason = qualified(conclusion, reason, account, lapse, period, site.units)
    if history.began and conclusion != "pass":
        reason += f" Its first reading came at {when(history.began, period.zone)}."
    return TankReport(name, conclusion, reason, account, history.domain, is_pruned, lapse)


def _without_inventory(store: Store, asset: AssetRecord, period: Period) -> TankReport | None:
    """None for an asset that is no tank."""
    sample = store.series(asset.name, period.start + 1, period.end + 1, limit=_SAMPLE)
    if not lacks_inventory(store.site, asset.name, sample.readings.numbers):
        return None
    domain = Domain.of(asset.name, judged_in(store, asset.name, period))
    lapse = Lapse(Unjudged.NO_INVENTORY, period.end - period.start)
    return TankReport(asset.name, "inconclusive", why_unjudged(lapse), None, domain, lapse=lapse)
