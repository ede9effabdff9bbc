"""Answer an intake's questions from the store."""

from collections.abc import Sequence

from monitor.ingest.readings import Cell
from monitor.store import assets, readings
from monitor.store.amending import versions
from monitor.store.store import Store


class StoredReadings:
    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self, names: Sequence[str]) -> dict[str, int]:
        with self._store.reading() as connection:
            return {name: record.last_time for name, record in assets.named(connection, names).items()}

    def versions(self, asset: str, start: int, end: int) -> dict[int, list[list[Cell]]]:
        shape = self._store.shape
        with self._store.reading() as connection:
            plain = readings.between(connection, shape, asset, start, end).readings
            corrected: dict[int, list[list[Cell]]] = {}
            for one in versions.between(connection, shape, asset, start, end):
                corrected.setdefault(one.time, []).append([one.cells.get(name) for name in shape.fields])
        return {
            time: [row] for time, row in zip(plain.times.tolist(), plain.cells(), strict=True)
        } | corrected
