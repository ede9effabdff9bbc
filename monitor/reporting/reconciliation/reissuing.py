"""Which reports must be written again, as what their periods lack has changed since."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from monitor.config.notifications import PeriodKind
from monitor.reporting.reconciliation.amended import awaited, unfinished
from monitor.reporting.reconciliation.periods import Period
from monitor.store import memos
from monitor.store.books.amended import left_out
from monitor.store.database import Connection
from monitor.store.store import Store


class Shortfalls:
    """For each period that lacks readings or tickets, a number that changes when those do."""

    def __init__(self, store: Store, kind: PeriodKind, now: int, until: int) -> None:
        site, self._store, self._kind = store.site, store, kind
        self._memo, self._numbers = f"reports:{kind}:lacking", Counter[str]()
        with store.reading() as connection:
            spans = list(left_out(connection))
        # The last reading of one period opens the next.
        spacing = max(site.spacing_of(name) for name in ("", *(one.name for one in site.reading_sources)))
        expected = {one.serial for one in awaited(store, now)}
        stuck = (one for one in unfinished(store) if one.serial not in expected)
        # An asset may have ever more of them, of which the earliest says enough.
        earliest = {one.asset: one for one in sorted(stuck, key=lambda one: -one.first)}
        # Negative, so that one which is taken up after it was left out counts as a change.
        spans += [
            (one.first, until, -one.serial) for one in earliest.values() if site.inventory_of(one.asset)
        ]
        for first, last, number in spans:
            period = Period.at(kind, first - 1, site.zone)
            while period.start < min(last + spacing, until):
                self._numbers[period.first_day.isoformat()] += number
                period = period.next()

    def changed(self) -> Iterator[Period]:
        with self._store.reading() as connection:
            told = memos.recall(connection, self._memo) or {}
        for day in sorted({*told, *self._numbers}):
            if told.get(day) != self._numbers.get(day):
                yield Period(self._kind, date.fromisoformat(day), self._store.site.zone)

    def has(self, period: Period) -> bool:
        return period.first_day.isoformat() in self._numbers

    def remember(self, connection: Connection, period: Period) -> bool:
        """False if that is how the period was last written."""
        told, day = memos.recall_locked(connection, self._memo) or {}, period.first_day.isoformat()
        if told.pop(day, None) == self._numbers.get(day):
            return False
        memos.remember(connection, self._memo, told | ({day: self._numbers[day]} if self.has(period) else {}))
        return True
