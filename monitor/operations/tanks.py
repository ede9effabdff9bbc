"""What is particular to a tank: whether it is being judged, what it has learned, and what to confirm."""

from functools import lru_cache

from monitor.arrays import Floats
from monitor.clock import DAY, HOUR, span
from monitor.config.site import Site
from monitor.engine.lapses import lacks_inventory, lapse_in
from monitor.engine.unconfirmed import unconfirmed_in
from monitor.inventory.ledger import Unjudged
from monitor.operations.errors import NotFound
from monitor.operations.views.assets import UnjudgedView
from monitor.operations.views.tanks import TankView
from monitor.store import models
from monitor.store.assets import AssetRecord
from monitor.store.store import Store

# How far back a tank's page looks for unconfirmed movements.
_RECENT, _MOST_READINGS = 30 * DAY, 10_000
# Beside two readings: the time in which tickets are polled and the settlement takes its turn.
_MARGIN = 2 * HOUR
_SET_ASIDE = UnjudgedView(
    code="set_aside",
    reason="its model fails, so it has been set aside",
    remedy="Its incident gives the cause. Its readings are kept, and are judged once that is put right.",
    ongoing=True,
    hours=None,
)


def why_unjudged(
    site: Site, record: AssetRecord, latest: Floats, *, overdue: bool, out_of_service: bool
) -> UnjudgedView | None:
    """`latest` are the numbers of its last reading. None for a judged tank, or for no tank."""
    if record.set_aside:
        return _SET_ASIDE
    if not site.inventory_of(record.name):
        return _view(Unjudged.NO_INVENTORY) if lacks_inventory(site, record.name, latest) else None
    if out_of_service or overdue:
        return _view(Unjudged.OUT_OF_SERVICE if out_of_service else Unjudged.NO_READINGS)
    day, lapse = record.last_day, lapse_in(record.last_day.hours)
    ongoing = day.ongoing or (Unjudged.WARMUP if record.readings <= record.warmup else None)
    if reason := ongoing or day.prevailing:
        return _view(reason, ongoing=bool(ongoing), hours=lapse and min(lapse.length, DAY) / HOUR)
    return None


def settlement_overdue(site: Site, record: AssetRecord, horizon: int | None) -> int:
    """The settlement runs `due` behind the readings. This is how much further behind it is, if at all."""
    if site.movements is None or not site.pool_of(record.name):
        return 0
    spacing = site.spacing_of(record.source)
    # One that has not begun has all the readings since the warm-up before it.
    behind = (record.readings - record.warmup) * spacing if horizon is None else record.last_time - horizon
    return max(behind - span(site.movements.due) - 2 * spacing - _MARGIN, 0)


def why_unsettled(site: Site, record: AssetRecord, horizon: int | None) -> UnjudgedView | None:
    if not settlement_overdue(site, record, horizon):
        return None
    return UnjudgedView(
        code="settlement_behind",
        reason="its settlement is behind, so its movements are not checked against their tickets",
        remedy="Check that the daemon runs, and that the tickets and all its group's readings come in.",
        ongoing=True,
        hours=None,
    )


def _view(reason: Unjudged, *, ongoing: bool = True, hours: float | None = None) -> UnjudgedView:
    return UnjudgedView(
        code=reason.name.lower(), reason=reason.reason, remedy=reason.remedy, ongoing=ongoing, hours=hours
    )


# Pages refresh far more often than most tanks report. The record's revision changes with every write.
@lru_cache(maxsize=32)
def one_tank(store: Store, record: AssetRecord) -> TankView:
    site, name = store.site, record.name
    if not site.inventory_of(name):
        raise NotFound(f"{name!r} keeps no stock balance; give it an inventory in the config")
    with store.reading() as connection:
        lesson = models.lesson_of(connection, name)
    count = min(_RECENT // site.spacing_of(record.source) + 1, _MOST_READINGS)
    series = store.before(name, record.last_time + 1, count)
    times = series.readings.times
    return TankView.model_validate(
        {
            "name": name,
            "reference": site.tank_of(name).reference,
            "learned": lesson and lesson.learned,
            "learned_at": lesson and lesson.time,
            "unconfirmed": unconfirmed_in(times, series.scores.ledger)[::-1],
            "unconfirmed_since": int(times[0]) if len(times) else record.last_time,
        }
    )
