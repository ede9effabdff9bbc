"""From a source's rows to tickets. Of a listing, only the rows count that were not in it the last time."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from connectors.errors import UserError
from connectors.formats.decoded import WHERE
from connectors.formats.times import NEEDS_ORDER
from connectors.sources.base import SourceSettings, TicketRows, TicketSource
from connectors.sources.registry import open_tickets
from monitor.config.site import Site
from monitor.ingest.cells import as_text
from monitor.ingest.tickets.table import TicketBatch, check_row_of_units, settings_of, tickets_of, usual_unit

# For one transaction.
_ROWS_A_PART = 10_000
DIGEST_BYTES = 8


@dataclass(frozen=True)
class Part:
    batch: TicketBatch
    # The digests of the listing's rows that are dealt with once this is stored.
    seen: Sequence[bytes]
    is_last: bool


class TicketIntake:
    def __init__(self, site: Site, settings: SourceSettings) -> None:
        self._site, self._layout, names = site, site.ticket_layout(settings), settings_of(site)
        self.source: TicketSource = open_tickets(settings, self._layout, names.columns())
        # Without the defaults, so that a release which adds a key does not make every row new.
        layout = self._layout.model_dump_json(exclude_defaults=True)
        understanding = (names.columns(), usual_unit(site), names.density_unit, layout)
        # When it changes, every row is new: one that was set aside may now be a ticket.
        self.fingerprint = hashlib.blake2b(
            ascii(understanding).encode(), digest_size=DIGEST_BYTES
        ).hexdigest()

    def take(self, given: TicketRows, seen: Sequence[bytes], now: int) -> Iterator[Part]:
        """At least one part."""
        table, unreadable = given.rows.table, given.rows.unreadable
        check_row_of_units(given.rows, self._site, given.listing or "a message")
        cells = (as_text(table[name]).to_list() for name in sorted(set(table.columns) - {WHERE}))
        digests = self._digests(zip(*cells, strict=True))
        others = self._digests((row.reason, row.text) for row in unreadable)
        new = _beyond(digests, seen)
        for start in range(0, max(len(new), 1), _ROWS_A_PART):
            rows = new[start : start + _ROWS_A_PART]
            batch = tickets_of(table[rows], self._site, now, self._layout) if rows else TicketBatch()
            # The config is at fault, and nothing is lost by stopping. A message would block its topic.
            if given.listing and not seen:
                batch.check_date_order(given.listing)
                if batch.needs_date_order():
                    raise UserError(f"{given.listing}: {NEEDS_ORDER}")
            if start + _ROWS_A_PART < len(new):
                yield Part(
                    batch, [*seen, *(digests[at] for at in new[: start + _ROWS_A_PART])], is_last=False
                )
            else:
                batch.rejected += [unreadable[at] for at in _beyond(others, seen)]
                # An export that failed leaves nothing, and the next one's rows are no newer for that.
                yield Part(batch, digests + others or seen, is_last=True)

    def look(self, now: int, enough: float = math.inf) -> TicketBatch:
        """What a first poll would take, or its first rows. Nothing is stored."""
        whole = TicketBatch()
        with closing(self.source.read(None)) as everything:
            for part in (part for rows in everything for part in self.take(rows, (), now)):
                whole.tickets += part.batch.tickets
                whole.rejected += part.batch.rejected
                if len(whole.tickets) + len(whole.rejected) >= enough:
                    break
        return whole

    def _digests(self, rows: Iterable[Sequence[str | None]]) -> list[bytes]:
        key = self.fingerprint.encode()
        return [
            hashlib.blake2b(ascii(row).encode(), digest_size=DIGEST_BYTES, key=key).digest() for row in rows
        ]


def _beyond(digests: Sequence[bytes], seen: Sequence[bytes]) -> list[int]:
    """A row that is there once more than before is new, as when a correction is taken back."""
    left, new = Counter(seen), []
    for at, digest in enumerate(digests):
        left[digest] -= 1
        if left[digest] < 0:
            new.append(at)
    return new
