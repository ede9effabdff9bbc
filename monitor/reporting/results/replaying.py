"""A replay from its input to its findings, for the command and for `monitor.replay`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from connectors.formats.files import Origin
from connectors.formats.unreadable import Unreadable
from monitor.alerts.incident import Incident
from monitor.config.site import Site
from monitor.engine.replay import Part, Replay
from monitor.ingest.history import History
from monitor.inventory.ledger import ENTRY_FIELDS
from monitor.inventory.matching.movements import Movement
from monitor.reporting.charts.envelope import LEDGER_SERIES
from monitor.reporting.results.paperwork import Paperwork

if TYPE_CHECKING:
    from monitor.engine.injection import Injection


class Findings(NamedTuple):
    incidents: list[Incident]
    # What was wrong with the data.
    notes: list[str]
    # Where a loss could have raised no alert.
    warnings: list[str]
    # None without tickets.
    movements: list[Movement] | None
    rejected: list[Unreadable]


class Replaying:
    def __init__(
        self,
        origin: Origin,
        site: Site,
        tickets: Origin | None,
        *,
        advance: Callable[[int], None] | None = None,
        processes: int = 1,
    ) -> None:
        self._site, self._paperwork = site, Paperwork(tickets, site) if tickets else None
        self.history = History(origin, site, advance=advance)
        versions = self._paperwork.versions if self._paperwork else None
        self.engine = Replay(site, origin.name, versions, processes)

    def run(
        self, injection: "Injection | None" = None, compile_detector: Callable[[], None] | None = None
    ) -> Iterator[list[Part]]:
        chunks = map(injection.apply, self.history) if injection else self.history
        ledger_fields = ENTRY_FIELDS if self._paperwork else LEDGER_SERIES
        for parts in self.engine.run(chunks, ledger_fields, compile_detector):
            if self._paperwork:
                for part in parts:
                    self._paperwork.add(part.readings, part.scores)
            yield parts

    def findings(self, tickets_option: str) -> Findings:
        """Once it has run. `tickets_option` is how the user would give tickets."""
        warnings, movements, rejected = self.engine.warnings(), None, []
        if self._paperwork:
            movements, rejected = self._paperwork.movements(), self._paperwork.rejected()
            warnings += self._paperwork.warnings(movements, rejected)
        elif self._site.movements:
            warnings.append(
                f"no movement was checked against a ticket; give the tickets with {tickets_option}"
            )
        notes = self.history.notes(self.engine.found.texts)
        return Findings(self.engine.incidents(), notes, warnings, movements, rejected)
