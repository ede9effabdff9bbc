"""Strike or correct a reading, and see its versions. The daemon then judges the asset anew."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from connectors.errors import UserError
from connectors.words import counted
from monitor.clock import SECOND, in_words
from monitor.config.site import Site
from monitor.ingest.readings import Cell
from monitor.operations.assets import stored_asset
from monitor.operations.corrections.values import cell_of, check_fields, with_derived
from monitor.operations.errors import NotApplicable, NotFound
from monitor.operations.operator import Operator
from monitor.operations.rights import require
from monitor.operations.times import shown
from monitor.operations.views.corrections import (
    AmendedView,
    CorrectionsView,
    ReadingVersionView,
    UnjudgedReadingsView,
)
from monitor.store import readings
from monitor.store.amending import amendments, lookups, versions
from monitor.store.amending.versions import Version
from monitor.store.assets import AssetRecord
from monitor.store.database import Connection
from monitor.store.operators.audit import Action, record
from monitor.store.register.standing import locked
from monitor.store.store import Store

# They are stored in one transaction, which holds up the daemon's.
MOST_STRUCK = 20_000
# From a reading's versions to the cells that change.
_Change = Callable[[Sequence[Version]], Mapping[str, Cell]]


def correct_reading(
    operator: Operator, asset: str, time: int, values: Mapping[str, float | str], note: str
) -> AmendedView:
    """Text is in the units that the console shows, or names its own. Other fields stay as they are."""
    require(operator.role, "correct_reading")
    store, site = operator.store, operator.store.site
    if not values:
        raise UserError("give a new value for at least one field")
    check_fields(site, values)
    name, time = stored_asset(store, asset).name, reading_at(store, asset, time)
    # The reading before it comes first, as this one's own values are in doubt.
    nearby = [dict(zip(site.field_names, row, strict=True)) for row in _cells_up_to(store, name, time)]
    cells = {}
    for field, given in values.items():
        usual = next((row[field] for row in nearby if row[field] is not None), None)
        cells[field] = cell_of(site, name, field, given, usual)
    return _amend(operator, "correct_reading", name, [time], lambda _: cells, note)


def _cells_up_to(store: Store, asset: str, time: int) -> list[list[Cell]]:
    return store.before(asset, time).readings.cells() + store.series(asset, time, time + 1).readings.cells()


def restore_version(operator: Operator, asset: str, time: int, number: int, note: str) -> AmendedView:
    """Its values become a new version."""
    require(operator.role, "correct_reading")
    store = operator.store

    def earlier(history: Sequence[Version]) -> Mapping[str, Cell]:
        if not 1 <= number <= len(history):
            raise NotFound(f"this reading has no version {number}; its latest is {len(history)}")
        return {field: history[number - 1].cells.get(field) for field in store.site.field_names}

    name, time = stored_asset(store, asset).name, reading_at(store, asset, time)
    return _amend(operator, "correct_reading", name, [time], earlier, note)


def strike_readings(
    operator: Operator, asset: str, start: int, end: int | None, fields: Collection[str], note: str
) -> AmendedView:
    """Empties `fields`, or every cell: of the reading at `start`, or of all up to and including `end`."""
    require(operator.role, "strike_reading")
    store, site = operator.store, operator.store.site
    check_fields(site, fields)
    name = stored_asset(store, asset).name
    times = [reading_at(store, name, start)] if end is None else _readings_between(store, name, start, end)
    empty = dict.fromkeys(with_derived(site, name, fields) if fields else site.field_names)
    return _amend(operator, "strike_reading", name, times, lambda _: empty, note)


def reading_at(store: Store, asset: str, time: int) -> int:
    """Times are shown to the second, so that is enough to name a reading."""
    name = stored_asset(store, asset).name
    with store.reading() as connection:
        if found := readings.times_in(connection, name, time, time + SECOND, limit=1):
            return found[0]
        raise _no_reading(connection, store.site, name, time, f"at {shown(time, store.site)}")


def _readings_between(store: Store, asset: str, start: int, end: int) -> list[int]:
    first, last = shown(start, store.site), shown(end, store.site)
    if end < start:
        raise UserError(f"the range ends ({last}) before it starts ({first}); swap the two")
    with store.reading() as connection:
        if not (times := readings.times_in(connection, asset, start, end + SECOND, limit=MOST_STRUCK + 1)):
            raise _no_reading(connection, store.site, asset, start, f"from {first} to {last}")
    if len(times) > MOST_STRUCK:
        raise UserError(f"these are more than {MOST_STRUCK:,} readings; strike them in parts")
    return times


def _no_reading(connection: Connection, site: Site, asset: str, time: int, asked: str) -> NotFound:
    near = [shown(one, site) for one in readings.neighbours(connection, asset, time) if one is not None]
    nearest = f"; the nearest {'is' if len(near) == 1 else 'are'} at {' and '.join(near)}" if near else ""
    return NotFound(f"{asset} has no reading {asked}{nearest}")


def _amend(
    operator: Operator, action: Action, asset: str, times: Sequence[int], change: _Change, note: str
) -> AmendedView:
    """The versions, their amendments and the entry in the audit trail are stored together, or not at all."""
    store, entry = operator.store, operator.entry(action, asset, "", note)
    if not entry.note:
        raise UserError("say why in a note, for the audit trail")
    with store.transaction() as connection:
        if not (standing := locked(connection, [asset]).get(asset)):
            raise NotFound(f"{asset} has just been renamed or deleted")
        firsts, histories = [], []
        for time, history in sorted(versions.histories(connection, store.shape, asset, times).items()):
            cells = {**history[-1].cells, **change(history)}
            new = Version(asset, time, cells, entry.time, "", entry.who, entry.note)
            if _differences(history[-1], new):
                firsts += history if len(history) == 1 and history[0].entered is None else []
                histories.append([*history, new])
        if not histories:
            state = "those cells are empty" if action == "strike_reading" else "it has these values"
            raise NotApplicable(f"nothing was changed: {state} already")
        versions.add(connection, store.shape, firsts + [history[-1] for history in histories])
        changed = [history[-1].time for history in histories]
        edge = amendments.edge_of(connection, standing, store.site.window_of(standing.source))
        amendments.add(connection, amendments.of_readings(asset, np.array(changed), "corrected", edge))
        record(connection, replace(entry, start=changed[0], end=changed[-1]))
    return AmendedView(
        asset=asset,
        versions=[_views(store.site, history)[-1] for history in histories],
        left_out=sum(time < edge for time in changed),
        message=_what_follows(store.site, standing, changed, edge),
    )


def _what_follows(site: Site, asset: AssetRecord, times: Sequence[int], edge: int) -> str:
    sentences, recent = [], [time for time in times if time >= edge]
    if recent and asset.set_aside:
        sentences.append(f"{asset.name} is set aside, so the change waits until its model works again.")
    elif recent:
        sentences.append(
            f"The daemon will judge {asset.name} anew from {shown(recent[0], site)}, withdraw any alert "
            "that the old values raised, and revise a closed month that this changes. "
            "`tankwatch report` brings a report that was already written up to date."
        )
    if old := len(times) - len(recent):
        sentences.append(f"Recorded, but not judged: {counted(old, 'reading')}. {why_too_old(site, asset)}")
    return " ".join(sentences)


def why_too_old(site: Site, asset: AssetRecord) -> str:
    return (
        f"A change to a reading more than {in_words(site.window_of(asset.source))} before the latest leaves "
        "scores and alerts as they are, and makes the reports of its time inconclusive. "
        "Set a longer readings.window, and the daemon takes it up."
    )


def is_too_old(store: Store, asset: AssetRecord, time: int) -> bool:
    with store.reading() as connection:
        return time < amendments.edge_of(connection, asset, store.site.window_of(asset.source))


def readings_beside(store: Store, asset: str, time: int) -> tuple[int | None, int | None]:
    with store.reading() as connection:
        return readings.neighbours(connection, asset, time)


def reading_versions(store: Store, asset: str, time: int) -> list[ReadingVersionView]:
    """In the order of arrival."""
    name, time = stored_asset(store, asset).name, reading_at(store, asset, time)
    with store.reading() as connection:
        return _views(store.site, versions.histories(connection, store.shape, name, [time])[time])


def corrections_of(store: Store, asset: str, limit: int) -> CorrectionsView:
    name = stored_asset(store, asset).name
    with store.reading() as connection:
        times = lookups.corrected_times(connection, name, limit)
        histories = versions.histories(connection, store.shape, name, times)
        tallies = [one for one in amendments.tallies(connection) if one.asset == name and one.stage != "done"]
    return CorrectionsView(
        asset=name,
        corrected=[_views(store.site, histories[time])[-1] for time in times if time in histories],
        unjudged=[UnjudgedReadingsView.model_validate(one) for one in tallies],
    )


def _differences(old: Version, new: Version) -> dict[str, Cell]:
    """The old values."""
    return {name: old.cells.get(name) for name, cell in new.cells.items() if cell != old.cells.get(name)}


def _views(site: Site, history: Sequence[Version]) -> list[ReadingVersionView]:
    return [
        ReadingVersionView(
            time=version.time,
            version=place + 1,
            values={name: version.cells.get(name) for name in site.field_names},
            changed=_differences(history[place - 1], version) if place else {},
            entered=version.entered,
            source=version.source or None,
            who=version.who or None,
            note=version.note,
        )
        for place, version in enumerate(history)
    ]
