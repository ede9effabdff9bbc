"""Where each asset stands, and its readings."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.registry import is_about_asset
from monitor.alerts.timeline import patience
from monitor.arrays import Floats
from monitor.clock import NEVER
from monitor.config.site import Site
from monitor.operations.coverage import coverage_of, horizons_of, is_excluded, removed_sources
from monitor.operations.errors import NotFound
from monitor.operations.incidents import list_incidents, urgency
from monitor.operations.tanks import why_unjudged, why_unsettled
from monitor.operations.views.assets import AssetView, ReadingView, UnjudgedView
from monitor.operations.views.incidents import IncidentView, MaintenanceView
from monitor.operations.windows import view_of
from monitor.store.assets import AssetRecord
from monitor.store.database import now, storable
from monitor.store.maintenance import windows
from monitor.store.operators.handling import Selection
from monitor.store.readings import Series
from monitor.store.register.names import former
from monitor.store.store import Store

_FROM_LEDGER = ("book_error_m3", "detectable_m3_per_day")
# An asset's last reading, and its numbers.
_Latest = tuple[ReadingView, Floats]
_NOT_LISTED = UnjudgedView(
    code="not_listed",
    reason="the config does not list it, so its readings are set aside",
    remedy="Add it under assets, turn daemon.only_listed_assets off, or retire it.",
    ongoing=True,
    hours=None,
)


@dataclass(frozen=True)
class _Circumstances:
    """What bears on how assets stand, fetched once for all of them."""

    out_of_service: set[str]
    maintenance: dict[str, list[MaintenanceView]]
    # When each last came back into service.
    returns: dict[str, int]
    horizons: dict[str, int]
    removed_sources: set[str]

    @classmethod
    def of(cls, store: Store) -> Self:
        maintenance, moment = defaultdict(list), now()
        with store.reading() as connection:
            for window in windows.current(connection, moment):
                maintenance[window.asset].append(view_of(window))
            returns = windows.returns(connection, moment)
        return cls(store.out_of_service(), maintenance, returns, horizons_of(store), removed_sources(store))


def stored_asset(store: Store, name: str) -> AssetRecord:
    if record := store.asset(storable(name)):
        return record
    with store.reading() as connection:
        if present := former(connection).get(name):
            raise NotFound(f"{name!r} is a former name of {present!r}; give that name")
    raise NotFound(f"there is no asset {name[:300]!r}; spell it as in the list of assets")


def list_assets(store: Store, on_show: Sequence[IncidentView] | None = None) -> list[AssetView]:
    """None on probation. Worst first, then by name, so that each keeps its place from look to look."""
    incidents_of = defaultdict(list)
    for incident in _of_assets(list_incidents(store) if on_show is None else on_show):
        for name in store.site.tanks_in(incident.asset):
            incidents_of[name].append(incident)
    alarmed = (name for name, own in incidents_of.items() if not own[0].suppressed)
    rank = {name: place for place, name in enumerate(alarmed)}
    series = store.latest()
    latest = dict(zip(series.readings.assets.tolist(), _latest(store.site, series), strict=True))
    known = _Circumstances.of(store)
    views = [_view(store, r, latest.get(r.name), incidents_of[r.name], known) for r in store.assets()]
    return sorted(
        views,
        key=lambda v: (
            rank.get(v.name, len(rank)),
            not v.overdue,
            v.out_of_service,
            bool(v.retired),
            naturally(v.name),
        ),
    )


def one_asset(store: Store, name: str) -> AssetView:
    record = stored_asset(store, name)
    latest = next(_latest(store.site, store.before(record.name, record.last_time + 1)), None)
    incidents = incidents_on(store, name, "on_show")
    return _view(store, record, latest, incidents, _Circumstances.of(store))


def incidents_on(
    store: Store, name: str, selection: Selection, limit: int | None = None
) -> list[IncidentView]:
    """With those of its group, in the order of `list_incidents`."""
    names = dict.fromkeys([name, store.site.pool_of(name) or name])
    found = [one for asset in names for one in list_incidents(store, selection, asset=asset, limit=limit)]
    found.sort(key=urgency if selection == "on_show" else lambda one: (-one.raised,))
    return _of_assets(found)[:limit]


def _of_assets(incidents: Sequence[IncidentView]) -> list[IncidentView]:
    return [item for item in incidents if is_about_asset(item.kind, item.priority)]


def list_readings(
    store: Store, asset: str, start: int | None, end: int | None, limit: int
) -> list[ReadingView]:
    """Oldest first: the first `limit` from `start` on, or without it the last before `end`."""
    record = stored_asset(store, asset)
    if start is None:
        series = store.before(record.name, record.last_time + 1 if end is None else end, limit)
    else:
        series = store.series(record.name, start, end, limit=limit)
    return list(_readings(store.site, series))


def naturally(name: str) -> str:
    """Puts T9 before T10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def _view(
    store: Store,
    record: AssetRecord,
    latest: _Latest | None,
    incidents: list[IncidentView],
    known: _Circumstances,
) -> AssetView:
    site, on_probation = store.site, store.on_probation(record)
    out_of_service = record.name in known.out_of_service
    awaited_since = max(record.last_time, known.returns.get(record.name, NEVER))
    is_late = now() - awaited_since > patience(site.spacing_of(record.source))
    overdue = is_late and not out_of_service and not on_probation
    reading, numbers = latest or (None, np.full(len(site.field_names), np.nan))
    settled = known.horizons.get(site.pool_of(record.name) or "")
    unjudged = why_unjudged(site, record, numbers, overdue=overdue, out_of_service=out_of_service)
    unjudged = unjudged if unjudged and unjudged.ongoing else why_unsettled(site, record, settled) or unjudged
    if is_excluded(store, record.name):
        unjudged = _NOT_LISTED
    standing = {
        "overdue": overdue,
        "out_of_service": out_of_service,
        "on_probation": on_probation,
        "unjudged": unjudged if record.retired is None else None,
        "settled_until": settled,
        "coverage": coverage_of(store, record, numbers, settled, known.removed_sources),
        "maintenance": known.maintenance.get(record.name, []),
    }
    return AssetView.model_validate(vars(record) | standing | {"latest": reading, "incidents": incidents})


def _latest(site: Site, series: Series) -> Iterator[_Latest]:
    return zip(_readings(site, series), series.readings.numbers, strict=True)


def _readings(site: Site, series: Series) -> Iterator[ReadingView]:
    readings, scores = series.readings, series.scores
    for row, time in enumerate(readings.times.tolist()):
        values = readings.numbers[row].tolist()
        if readings.words is not None:
            values = [word or value for word, value in zip(readings.words[row], values, strict=True)]
        shares = zip(site.instance_names, scores.shares[row].tolist(), strict=True)
        yield ReadingView(
            time=time,
            values=dict(zip(site.field_names, values, strict=True)),
            score=scores.score[row],
            outlier=bool(scores.outlier[row]),
            shares={name: round(share, 4) for name, share in shares if math.isfinite(share)},
            explanation=scores.explanations[row],
            **{name: scores.ledger[name][row] for name in _FROM_LEDGER},
        )
