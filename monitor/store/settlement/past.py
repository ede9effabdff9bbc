"""What a settlement looks back on, as the store holds it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from monitor.alerts.incident import Incident
from monitor.engine.settlement.past import Track
from monitor.engine.settlement.pool import SLOT, Pool, slot_end
from monitor.engine.snapshot import unpack
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.store import assets, readings
from monitor.store.away import absences_in_hindsight
from monitor.store.feedback import origins
from monitor.store.settlement import states, tickets
from monitor.store.shape import Shape

_READINGS_AT_ONCE = 20_000


class StoredPast:
    """A `Past`. It does not see the versions of tickets that are stored after `serial`."""

    def __init__(self, connection: Connection, shape: Shape, pool: Pool, serial: int) -> None:
        self._connection, self._shape, self._pool, self.serial = connection, shape, pool, serial
        self._records = assets.named(connection, pool.tanks)
        self._absences = absences_in_hindsight(connection, pool.tanks)

    def first_times(self) -> Mapping[str, int]:
        firsts = {tank: self._readings(tank, None, None, 1).times for tank in self._pool.tanks}
        return {tank: int(times[0]) for tank, times in firsts.items() if len(times)}

    def track(self, tank: str, after: int, until: int) -> Track:
        roles, end = self._pool.roles_of(tank), slot_end(until) + 1
        track = part = self._readings(tank, after // SLOT * SLOT + 1, end, _READINGS_AT_ONCE)
        while len(part.times) == _READINGS_AT_ONCE:
            part = self._readings(tank, int(part.times[-1]) + 1, end, _READINGS_AT_ONCE)
            track = track.thinned(roles) + part
        return track.thinned(roles).between(after, until)

    def _readings(self, tank: str, start: int | None, end: int | None, limit: int) -> Track:
        found = readings.between(
            self._connection, self._shape, tank, start, end, limit=limit, with_late=False
        )
        return Track(found.readings.times, found.readings.numbers, found.scores.ledger)

    def absences(self, tank: str) -> Absences:
        return self._absences.get(tank, NEVER_ABSENT)

    def retired_after(self, tank: str) -> int | None:
        record = self._records.get(tank)
        return record.last_time if record and record.retired is not None else None

    def tickets(self, start: int, end: int) -> Sequence[Ticket]:
        return self._known(tickets.touching(self._connection, self._pool.places, start, end))

    def news(self, serial: int, after: int, until: int) -> Sequence[Ticket]:
        return self._known(tickets.news(self._connection, serial, after, until))

    def _known(self, versions: Sequence[Ticket]) -> list[Ticket]:
        return [version for version in versions if version.serial <= self.serial]

    def incidents(self, since: int) -> Sequence[Incident]:
        return origins.prompt_since(self._connection, self._pool.tanks, since)

    def checkpoint(self, time: int) -> dict[str, Any] | None:
        packed = states.checkpoint(self._connection, self._pool.name, time)
        return unpack(packed) if packed else None
