"""The folder of results, and what the user is told about them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.errors import UserError
from connectors.words import counted
from monitor.alerts.incident import Incident
from monitor.inventory.matching.wording import states_in_words

SCORES, ALERTS, REPORT = "scores.csv", "alerts.csv", "report.html"
MOVEMENTS, PARTIES, REJECTED = "movements.csv", "counterparties.csv", "rejected_tickets.csv"


@contextmanager
def drafts_for(out: Path, source: Path, tickets: Path | None = None) -> Iterator[Path]:
    """A folder to write into. Its files replace those in `out` only once all are complete."""
    names = (SCORES, ALERTS, REPORT, *((MOVEMENTS, PARTIES, REJECTED) if tickets else ()))
    for file in (source, tickets):
        if file and file.resolve() in {(out / name).resolve() for name in names}:
            raise UserError(f"the results would overwrite {file}; choose another folder with --out")
    if out.is_file():
        raise UserError(f"{out} is a file; give --out a folder")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=out) as drafts:
        yield Path(drafts)
        for draft in Path(drafts).iterdir():
            draft.replace(out / draft.name)


@dataclass
class Summary:
    out: Path
    readings: int = 0
    assets: int = 0
    outliers: int = 0
    # None for a scan, which raises no alerts.
    incidents: list[Incident] | None = None
    # What was wrong with the data, or kept it from being judged.
    notes: list[str] = field(default_factory=list)
    # How many there are in each state. None without tickets.
    movements: dict[str, int] | None = None

    def lines(self) -> list[str]:
        size = f"{counted(self.readings, 'reading')} of {counted(self.assets, 'asset')}"
        lines = [f"{size}; {self.outliers:,} in the outlier domain."]
        if self.incidents is not None:
            kinds = Counter(incident.kind for incident in self.incidents).most_common()
            listed = ", ".join(f"{count} {kind}" for kind, count in kinds)
            lines.append(f"{counted(len(self.incidents), 'alert')}: {listed}." if kinds else "No alerts.")
        if self.movements is not None:
            lines.append(f"{states_in_words(self.movements)}.")
        return [*lines, *(f"Note: {note}" for note in self.notes), f"Open {self.out / REPORT}"]
