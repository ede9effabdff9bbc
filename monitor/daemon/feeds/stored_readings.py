"""Answer an intake's questions from the store. A source may still use an asset's former name."""

from collections.abc import Sequence

from monitor.ingest.readings import Cell
from monitor.store import assets, readings
from monitor.store.amending import versions
from monitor.store.blocks import Damaged
from monitor.store.register.names import former
from monitor.store.store import Store


class StoredReadings:
    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self, names: Sequence[str]) -> dict[str, int]:
        with self._store.reading() as connection:
            renamed = former(connection)
            present = {name: renamed.get(name, name) for name in names}
            records = assets.named(connection, list(present.values()))
        return {name: records[own].last_time for name, own in present.items() if own in records}

    def versions(self, asset: str, start: int, end: int) -> dict[int, list[list[Cell]]]:
        shape = self._store.shape
        with self._store.reading() as connection:
            asset = former(connection).get(asset, asset)
            try:
                plain = readings.between(connection, shape, asset, start, end).readings
            except Damaged:
                # The intake then takes its samples for a late reading, which the pipeline sets aside.
                return {}
            corrected: dict[int, list[list[Cell]]] = {}
            for one in versions.between(connection, shape, asset, start, end):
                corrected.setdefault(one.time, []).append([one.cells.get(name) for name in shape.fields])
        return {
            time: [row] for time, row in zip(plain.times.tolist(), plain.cells(), strict=True)
        } | corrected
