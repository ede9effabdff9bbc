"""What this config will do to the stored models and open incidents. It changes nothing in the store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache

from connectors.errors import Unavailable, UserError
from connectors.words import counted, printable, some_of
from monitor.anomaly.bags.layout import Layout
from monitor.clock import span
from monitor.config.changes import CONVERSION, Changes, Key
from monitor.config.site import Site
from monitor.daemon.checkup.incidents import Upheaval, check_incidents
from monitor.daemon.checkup.result import CheckResult
from monitor.daemon.config_doubts import changes_since_last_run
from monitor.engine.settlement.pool import Pool
from monitor.engine.snapshot import SNAPSHOT_VERSION
from monitor.inventory.samples import Roles
from monitor.operations.coverage import is_excluded
from monitor.store import stranded, survey
from monitor.store.database import Database
from monitor.store.format import FORMAT, stored_format
from monitor.store.store import Store
from monitor.store.survey import Surveyed

# A model goes on through a change of these keys.
_TUNING = {"weight", "sensitivity", "adopt_after", "static", "tickets"}
# Lines on one subject, where assets differ in their reasons.
_MOST_LINES = 5


def check_changes(site: Site) -> Iterator[CheckResult]:
    # The line on the store has said why it cannot be read.
    with suppress(Unavailable, UserError), closing(Database(site.store.get_secret_value())) as database:
        if found := stored_format(database):
            for part, text in _notes(Store(database, site), found):
                yield CheckResult(printable(part), "note", printable(text))


def _notes(store: Store, store_format: int) -> Iterator[tuple[str, str]]:
    site = store.site
    with store.reading() as connection:
        assets, pools = survey.of_assets(connection, store_format), survey.of_pools(connection, store_format)
        changes, ever_read = changes_since_last_run(connection, site), stranded.ever_read(connection)
        open_counts, single = survey.count_open(connection), survey.single_pools(connection, store_format)
    if not assets:
        return
    rebuilt = dict(_rebuilt(site, assets, changes))
    # One without a snapshot is built from its stored readings at each start.
    anew = [asset for asset in assets if asset.name in rebuilt or asset.stamps is None]
    present = {site.pool_of(tank) for tank in single} | site.groups.keys()
    sources = {source.name for source in site.reading_sources}
    upheaval = Upheaval(
        rebuilt=rebuilt.keys(),
        # A new source may be the old one under another name.
        stranded={asset.name for asset in assets if asset.source not in sources and sources <= ever_read},
        unlisted={asset.name for asset in assets if is_excluded(store, asset.name)},
        abandoned=[pool for pool in pools if pool not in present],
        resettled=[pool for pool in pools if pool in present and _is_outdated(site, pool, pools[pool])],
        changes=changes,
    )

    yield from _unlisted(sorted(upheaval.unlisted), open_counts)
    for why, names in _grouped(rebuilt.items()):
        yield "models", f"{_named(names)} will be rebuilt from the stored readings, as {why}"
    yield from _fields(store, anew)
    yield from _conversions(store, assets, changes)
    yield from _balances(site, assets, anew)
    if upheaval.abandoned:
        yield "tickets", f"{_named(upheaval.abandoned, 'pool')} will no longer be settled as such"
    if upheaval.resettled:
        yield "tickets", f"{_named(upheaval.resettled, 'pool')} will be settled anew from the stored readings"
    yield from _sources(site, assets, ever_read, changes)
    if store_format == FORMAT:
        yield from check_incidents(store, upheaval)
    elif count := sum(
        open_counts.get(name, 0) for name in {*rebuilt, *upheaval.abandoned, *upheaval.resettled}
    ):
        yield (
            "incidents",
            f"the rebuilt models will take over {counted(count, 'open incident')}. The outcome cannot be"
            " tried before the store is migrated. One that they do not find is closed as unresolved",
        )


def _named(names: Sequence[str], noun: str = "asset") -> str:
    return names[0] if len(names) == 1 else f"{counted(len(names), noun)} ({some_of(names)})"


def _grouped(reasons: Iterable[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    """From names and their reasons to reasons and their names, the commonest first."""
    groups = defaultdict(list)
    for name, reason in reasons:
        groups[reason].append(name)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    if len(ranked) <= _MOST_LINES:
        return ranked
    rest = sorted(name for _, names in ranked[_MOST_LINES - 1 :] for name in names)
    return [*ranked[: _MOST_LINES - 1], ("their own settings have changed", rest)]


def _unlisted(names: Sequence[str], open_counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    if names:
        count = sum(open_counts.get(name, 0) for name in names)
        incidents = f", with {counted(count, 'open incident')}," if count else ""
        yield (
            "assets",
            f"{_named(names)}{incidents} will not be watched, as daemon.only_listed_assets is on."
            " List each under `assets`, or retire it (`tankwatch asset retire NAME...`)",
        )


def _rebuilt(site: Site, assets: Sequence[Surveyed], changes: Changes | None) -> Iterator[tuple[str, str]]:
    """Each asset whose snapshot is of no use, and why."""

    @cache
    def layout_of(own: str | None) -> Layout:
        return Layout.of(site, own)

    @cache
    def gauging_of(own: str | None) -> str:
        return Roles.of(site, own, layout_of(own if own in site.assets else None)).gauging.fingerprint

    for asset in assets:
        if (stamps := asset.stamps) is None:
            continue
        own = asset.name if asset.name in site.assets else None
        keys = [key for key in (changes.of(asset.name) if changes else ()) if _rebuilds(key)]
        if stamps.get("version") != str(SNAPSHOT_VERSION):
            yield asset.name, "the snapshot is from another release, or damaged"
        elif stamps["layout"] != layout_of(own).fingerprint:
            yield (
                asset.name,
                _why(site, keys, changes) or "instances, fields, inventory or warm-up have changed",
            )
        elif "gauging" in stamps and stamps["gauging"] != gauging_of(
            asset.name if site.inventory.table else own
        ):
            yield asset.name, _why(site, keys, None) or "the capacity table or the gauging has changed"


def _rebuilds(key: Key) -> bool:
    return key[-1] in ("type", "range") if key[0] == "fields" else key[-1] not in _TUNING


def _why(site: Site, keys: Sequence[Key], changes: Changes | None) -> str:
    earlier = changes.earlier["renamed"] if changes else site.renamed
    reasons = [f"{old} is now {new}" for old, new in site.renamed.items() if earlier.get(old) != new]
    reasons += [f"{old} is no longer under `formerly`" for old in earlier if old not in site.renamed]
    # A field's type or range goes with it, so its place in the bag is the cause.
    if keys := [key for key in keys if key[0] != "fields"] or keys:
        reasons.append(
            f"{some_of(['.'.join(key) for key in keys])} {'has' if len(keys) == 1 else 'have'} changed"
        )
    return some_of(reasons)


def _fields(store: Store, anew: Sequence[Surveyed]) -> Iterator[tuple[str, str]]:
    """Those that the latest readings lack, or the first ones, which a rebuilt model learns from."""
    stored = {fields for asset in anew for fields in (asset.first_fields, asset.last_fields)}
    wanted, new, gone = set(store.shape.fields), set[str](), set[str]()
    for held in (set(store.shape.present_names(fields)) for fields in stored):
        new |= wanted - held
        gone |= held - wanted if wanted - held else set()
    if not new:
        return
    text = (
        f"{some_of(sorted(new))} {'has' if len(new) == 1 else 'have'} no stored history to learn from,"
        " and will raise no alert by going missing or sticking"
    )
    if gone:
        one, other = (min(new), min(gone)) if len(new) == len(gone) == 1 else ("NEW", "OLD")
        text += (
            f". Stored but no longer in the config: {some_of(sorted(gone))}."
            f" If that is a change of name, write fields: {{{one}: {{formerly: {other}}}}}"
        )
    yield "fields", text


def _conversions(
    store: Store, assets: Sequence[Surveyed], changes: Changes | None
) -> Iterator[tuple[str, str]]:
    converted = {
        asset.name: [
            ".".join(key)
            for key in changes.of(asset.name)
            if key[0] == "fields" and key[-1] in CONVERSION and key[1] in _carried_on(store, asset)
        ]
        for asset in assets
        if changes
    }
    if names := [name for name, keys in converted.items() if keys]:
        yield (
            "fields",
            f"stored readings of {_named(names)} keep their values through the change of"
            f" {some_of(sorted(set().union(*converted.values())))}. Unless the data changes with it,"
            " that will look like a change in the plant, such as a loss or a gain",
        )


def _carried_on(store: Store, asset: Surveyed) -> set[str]:
    return set(store.shape.present_names(asset.last_fields)).intersection(store.shape.fields)


def _balances(site: Site, assets: Sequence[Surveyed], anew: Sequence[Surveyed]) -> Iterator[tuple[str, str]]:
    balanced = (asset.name for asset in assets if "gauging" in (asset.stamps or ()))
    if lost := [name for name in balanced if not site.inventory_of(name)]:
        yield (
            "balance",
            f"{_named(lost, 'tank')} will have no stock balance any more, so no loss will be found",
        )
    if warming := [a.name for a in anew if a.readings >= a.warmup and _is_short_of_warmup(site, a)]:
        yield (
            "warm-up",
            f"{_named(warming)} will warm up again, and not be judged until model.warmup is reached",
        )


def _is_short_of_warmup(site: Site, asset: Surveyed) -> bool:
    warmup = site.model_of(asset.name).warmup
    if isinstance(warmup, int):
        return asset.readings < warmup
    return asset.last_time - asset.first_time < span(warmup)


def _is_outdated(site: Site, pool: str, stamps: Mapping[str, str]) -> bool:
    return (stamps.get("version"), stamps.get("settings")) != (
        str(SNAPSHOT_VERSION),
        Pool(site, pool).fingerprint,
    )


def _sources(
    site: Site, assets: Sequence[Surveyed], ever_read: set[str], changes: Changes | None
) -> Iterator[tuple[str, str]]:
    names, own = [source.name for source in site.reading_sources], defaultdict(list)
    new = [name for name in names if name not in ever_read]
    for asset in assets:
        own[asset.source].append(asset.name)
    for source in sorted(own.keys() - names):
        outcome = (
            f"Each moves to {some_of(new)} with its next new reading; people are told if that is overdue"
            if new
            else "Nothing will watch them, and people are told until it is back, or they are retired"
            " (`tankwatch asset retire NAME...`)"
        )
        yield f"source {source}", f"is gone, and last gave the readings of {_named(own[source])}. {outcome}"
    for source in changes.earlier["sources"] if changes else ():
        if source not in own and all(source != one.name for one in site.sources):
            yield f"source {source}", "is gone. What it gave stays stored"
    for source in (one.name for one in site.sources if one.name not in ever_read):
        yield (
            f"source {source}",
            "is new, and will be read from its start. What is stored already pages nobody again",
        )
