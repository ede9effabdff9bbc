"""Retire, reinstate, delete, rename and merge assets. Each is planned first, so that a person can see it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from connectors.errors import UserError
from connectors.words import counted, some_of
from monitor.operations.errors import NotApplicable, NotFound
from monitor.operations.operator import LONGEST_NAME, Operator
from monitor.operations.rights import require
from monitor.operations.times import shown
from monitor.operations.views.register import PlanView, Verb
from monitor.store.ahead import values
from monitor.store.assets import AssetRecord, named
from monitor.store.database import Connection, now, storable
from monitor.store.maintenance import windows
from monitor.store.operators.audit import Action, record
from monitor.store.register import moving, names, outlived, standing
from monitor.store.store import Store

ACTIONS: dict[Verb, Action] = {
    "retire": "retire_asset",
    "reinstate": "reinstate_asset",
    "delete": "delete_asset",
    "rename": "rename_asset",
    "merge": "merge_asset",
}
_EFFECTS: dict[Verb, str] = {
    "retire": "The history is kept. A retired asset is not watched, and its new readings are set aside.",
    "reinstate": "A reinstated asset is watched again, and is overdue until it reports.",
    "delete": "This cannot be undone. Tickets and the audit trail are kept. A name that a source still "
    "gives comes back as a new one.",
    "rename": "The history follows, and so do readings and tickets that still come under the old name.",
    "merge": "This cannot be undone. The joint history is judged anew. Where both have a reading of one "
    "time, the second name's counts. Readings and tickets that still come under the first name follow.",
}
_NAMED = 10


@dataclass(frozen=True)
class Order:
    verb: Verb
    # To retire, reinstate or delete: all that any of these three choose.
    names: Sequence[str] = ()
    pattern: str = ""
    on_probation: bool = False
    # To rename or merge: each asset, with the name that it goes to.
    pairs: Sequence[tuple[str, str]] = ()


def plan(store: Store, order: Order) -> PlanView:
    """What it would do. Raises if it cannot be done."""
    with store.reading() as connection:
        chosen = _chosen(connection, store, order)
        return _plan(connection, store, order, chosen, named(connection, _involved(order, chosen)))


def carry_out(store: Store, operator: Operator, order: Order, note: str = "", seal: str = "") -> PlanView:
    """All of it, or nothing. With the `seal` of a plan, only if it still concerns the same assets."""
    require(operator.role, ACTIONS[order.verb])
    with store.transaction() as connection:
        chosen = _chosen(connection, store, order)
        records = standing.locked(connection, _involved(order, chosen))
        planned = _plan(connection, store, order, chosen, records)
        if seal and seal != planned.seal:
            raise NotApplicable("the assets that this concerns have changed meanwhile; look at it again")
        if order.verb == "delete" or order.pairs:
            values.forget_groups(connection)
        if order.verb == "delete":
            standing.remove(connection, chosen)
        elif order.verb in ("retire", "reinstate"):
            standing.set_retired(connection, chosen, now() if order.verb == "retire" else None)
        for old, new in order.pairs:
            if order.verb == "rename":
                moving.rename(connection, store, records[old], new)
            else:
                into = named(connection, [new])[new]
                for window, end in outlived.cuts(connection, store.site, records[old], into):
                    windows.cut_back(connection, window, end, operator.who)
                moving.merge(connection, store, records[old], into)
        for asset, what in _for_the_trail(store, order, chosen, records):
            record(connection, operator.entry(ACTIONS[order.verb], asset, what, note))
    return planned.model_copy(update={"done": True})


def _involved(order: Order, chosen: Sequence[str]) -> list[str]:
    return [*chosen, *(new for _, new in order.pairs)]


def _chosen(connection: Connection, store: Store, order: Order) -> list[str]:
    """For a pattern and for probation, only those that the verb fits."""
    if any(storable(name) != name for name in (*order.names, *(n for pair in order.pairs for n in pair))):
        raise UserError("a name holds a character that no name can; spell it as in the list of assets")
    if order.verb in ("rename", "merge"):
        if not order.pairs or order.names or order.pattern or order.on_probation:
            raise UserError(f"to {order.verb}, give pairs only: each asset, and the name that it goes to")
        return [old for old, _ in order.pairs]
    if order.pairs or not (order.names or order.pattern or order.on_probation):
        raise UserError(f"say what to {order.verb}: some names, a pattern, or all that are on probation")
    found = names.least_promising(connection, store.listed) if order.on_probation else []
    if order.pattern:
        found += [name for name in names.stored(connection) if fnmatchcase(name, order.pattern)]
    if order.verb != "delete":
        retired = names.retired_among(connection, found)
        found = [name for name in retired if (retired[name] is None) == (order.verb == "retire")]
    if not found and not order.names:
        raise NotFound(f"there is no such asset to {order.verb}; in a pattern, * stands for any text")
    return sorted({*order.names, *found})


def _plan(
    connection: Connection,
    store: Store,
    order: Order,
    chosen: Sequence[str],
    records: Mapping[str, AssetRecord],
) -> PlanView:
    former = names.former(connection)
    for name in chosen:
        _check_asset(order.verb, name, records.get(name), former.get(name))
    _check_pairs(store, order, records, former)
    held, watched = standing.holdings(connection, chosen), _established(store, chosen, records)
    listed = [f"{old} to {new}" for old, new in order.pairs] or [*watched, *sorted({*chosen} - {*watched})]
    summary = (
        f"{order.verb.capitalize()} {counted(len(chosen), 'name')}, with {counted(held.readings, 'reading')} "
        f"and {counted(held.incidents, 'incident')}: {some_of(listed, _NAMED)}."
    )
    remarks = list(_remarks(store, order, watched, held.open_incidents))
    remarks += [f"Readings of {name} no longer go to {former[name]}." for name in chosen if name in former]
    for old, new in order.pairs if order.verb == "merge" else ():
        remarks += _on_windows(connection, store, records[old], records[new])
    return PlanView(
        action=order.verb,
        assets=len(chosen),
        readings=held.readings,
        incidents=held.incidents,
        open_incidents=held.open_incidents,
        effects=[summary, *remarks, _EFFECTS[order.verb]],
        # Junk may keep coming while a person reads this, so names on probation do not count.
        seal=hashlib.sha256(repr(watched).encode()).hexdigest()[:16],
        done=False,
    )


def _established(store: Store, chosen: Sequence[str], records: Mapping[str, AssetRecord]) -> list[str]:
    return [name for name in chosen if name not in records or not store.on_probation(records[name])]


def _check_asset(verb: Verb, name: str, asset: AssetRecord | None, present_name: str | None) -> None:
    if asset is None and present_name is None:
        raise NotFound(f"there is no asset {name[:300]!r}; spell it as in the list of assets")
    if asset is None and verb != "delete":
        raise NotApplicable(f"{name!r} is a former name of {present_name!r}; give that name")
    if asset and verb == "retire" and asset.retired is not None:
        raise NotApplicable(f"{name!r} is retired already")
    if asset and verb == "reinstate" and asset.retired is None:
        raise NotApplicable(f"{name!r} is not retired")


def _check_pairs(
    store: Store, order: Order, records: Mapping[str, AssetRecord], former: Mapping[str, str]
) -> None:
    olds, news = Counter(old for old, _ in order.pairs), Counter(new for _, new in order.pairs)
    for old, new in order.pairs:
        if olds[old] > 1 or old in news or (order.verb == "rename" and news[new] > 1):
            raise UserError(f"{old!r} or {new[:300]!r} is given more than once; take it a step at a time")
        if order.verb == "merge" and new not in records:
            raise NotFound(f"there is no asset {new[:300]!r} to merge into; for a new name, rename instead")
        if order.verb == "rename" and new in records:
            raise NotApplicable(f"there is an asset {new!r} already; if the two are one, merge them")
        if not new or new != new.strip() or len(new) > LONGEST_NAME or new in store.site.groups:
            raise UserError(
                f"{new[:300]!r} cannot name an asset; give up to {LONGEST_NAME} characters, "
                "without a space at either end, and not the name of a group"
            )
        if former.get(new, old) != old:
            raise NotApplicable(f"{new!r} is a former name of {former[new]!r}; delete that name first")
        if old in store.listed and new not in store.listed:
            raise NotApplicable(
                f"the config lists {old!r} and not {new!r}, so its settings would be lost; "
                f"put {new!r} in the config first"
            )


def _remarks(store: Store, order: Order, watched: Sequence[str], open_incidents: int) -> Iterator[str]:
    site = store.site
    if order.verb in ("retire", "delete"):
        if open_incidents:
            yield f"{counted(open_incidents, 'open incident')} will be closed as unresolved."
        if grouped := sorted(set(watched).intersection(set().union(*site.groups.values()))):
            yield f"Take {some_of(grouped)} out of `groups` in the config, or the group cannot be settled."
    if order.verb == "delete" and (listed := sorted(store.listed.intersection(watched))):
        yield f"The config lists {some_of(listed)}, which will show as never having reported."
    tables = ((new, site.tank_of(new).table) for _, new in order.pairs if order.verb == "rename")
    if tabled := [new for new, table in tables if table]:
        yield f"Make sure that the capacity table of {some_of(tabled)} is found under that name."


def _on_windows(connection: Connection, store: Store, old: AssetRecord, new: AssetRecord) -> Iterator[str]:
    cuts = dict(outlived.cuts(connection, store.site, old, new))
    for window, end in cuts.items():
        fate = f"ends at {shown(end + 1, store.site)}" if end > window.start else "is cancelled"
        yield f"Maintenance window {window.number} of {window.asset} {fate}, as the other name took over."
    for window in windows.ending_after(connection, now(), [old.name], now()):
        if window not in cuts:
            until = shown(window.end, store.site)
            yield f"Maintenance window {window.number} will hold for {new.name} until {until}."


def _for_the_trail(
    store: Store, order: Order, chosen: Sequence[str], records: Mapping[str, AssetRecord]
) -> list[tuple[str, str]]:
    """Each entry's asset and words. Names on probation share one, so that they do not bury the trail."""
    if order.pairs:
        return [(new, f"from {old}") for old, new in order.pairs]
    watched = _established(store, chosen, records)
    entries = [(name, "") for name in watched]
    if others := sorted({*chosen} - {*watched}):
        entries.append(("", f"{counted(len(others), 'name')} on probation ({some_of(others, _NAMED)})"))
    return entries
