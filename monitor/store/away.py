"""The stored absences, as the engine, the settlement and the reports take them."""

from collections.abc import Sequence

from sqlalchemy import Connection

from monitor.inventory.absences import Absences
from monitor.store.maintenance.absences import absences_of
from monitor.store.readings import time_after


def absences_by_asset(connection: Connection, names: Sequence[str]) -> dict[str, Absences]:
    """For judging readings as they come. Only of the assets that have any."""
    return {name: Absences(spans) for name, spans in absences_of(connection, names).items()}


def absences_in_hindsight(connection: Connection, names: Sequence[str]) -> dict[str, Absences]:
    """The same, but an accepted silence, which is stored with no length, lasts up to the next reading."""

    def before_next(name: str, time: int) -> int | None:
        following = time_after(connection, name, time)
        return following and following - 1

    return {
        name: Absences((start, before_next(name, start) if start == end else end) for start, end in spans)
        for name, spans in absences_of(connection, names).items()
    }
