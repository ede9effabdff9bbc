"""The chore that deletes stale names on probation, and keeps room for new ones."""

from connectors.words import counted, some_of
from monitor.alerts.conditions import ASSET_LIMIT
from monitor.alerts.timeline import patience
from monitor.clock import DAY, HOUR
from monitor.config.sections import MAX_ASSETS
from monitor.daemon.conditions import stand
from monitor.daemon.jobs.retiring import close_unwatched
from monitor.daemon.judging.admission import NO_ROOM
from monitor.store import partitions
from monitor.store.database import in_parts, now
from monitor.store.operators.audit import record_by_daemon
from monitor.store.register import names, standing
from monitor.store.store import Store

# Outlasts the wait for the next reading of a tank that is dipped monthly.
_KEPT_ON_PROBATION = 35 * DAY
# From this share of the limit on, names on probation give way, so that a real tank finds room.
_CROWDED = 0.9


def tend_names(store: Store) -> None:
    close_unwatched(store)
    with store.reading() as connection:
        # In a backlog, a name's next reading may only be waiting its turn.
        sources = set(names.sources_on_probation(connection)) - partitions.catching_up(connection)
        kept = {one: max(_KEPT_ON_PROBATION, patience(store.site.spacing_of(one))) for one in sorted(sources)}
        old = [n for one in kept for n in names.left_behind(connection, store.listed, one, kept[one])]
    _drop(store, old, "their source has long gone on without them")
    _make_room(store)


def _make_room(store: Store) -> None:
    with store.reading() as connection:
        excess = names.count(connection)[0] - int(_CROWDED * MAX_ASSETS)
        refusals = names.last_refusals(connection, NO_ROOM) if excess >= 0 else {}
        crowding = names.least_promising(connection, store.listed)[:excess] if excess > 0 else []
    message = (
        f"The store reached its limit of {MAX_ASSETS:,} names, so readings under new names were set aside, "
        "and a new tank may go unwatched. Known and listed assets are watched as before. Check that "
        "readings.asset is the right column, then run `tankwatch asset delete --on-probation`."
    )
    # For as long as a refused tank may take to try again.
    waits = {source: max(patience(store.site.spacing_of(source)), HOUR) for source in refusals}
    stand(store, ASSET_LIMIT, {one: message for one, time in refusals.items() if now() - time < waits[one]})
    _drop(store, crowding, "the store needed room for new names")


def _drop(store: Store, chosen: list[str], why: str) -> None:
    """In several transactions, so that readings go on between them."""
    for part in in_parts(chosen):
        with store.transaction() as connection:
            if due := [name for name, one in standing.locked(connection, part).items() if one.on_probation]:
                standing.remove(connection, due)
                note = f"{counted(len(due), 'name')} on probation, as {why}: {some_of(due)}"
                record_by_daemon(connection, now(), "delete_asset", "", None, note)
