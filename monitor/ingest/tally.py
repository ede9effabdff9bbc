"""What went wrong while reading a file, summed up for the user."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from connectors.formats.doubts import Deleted
from connectors.formats.unreadable import Unreadable
from connectors.words import counted, printable
from monitor.ingest.bad_cell_counts import BadCellCounts

_REPEATED = "same asset and time as an earlier row"
# Many corrections are often readings whose time or asset was misunderstood.
_DIFFERING = (
    "with other values. If no reading was corrected, check readings.asset and readings.timezone, and that"
    " the times have their seconds and any AM or PM"
)


@dataclass
class ProblemTally:
    bad_cells: BadCellCounts = field(default_factory=BadCellCounts)
    duplicates: int = 0
    corrections: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    deleted: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Unreadable] = field(default_factory=dict)

    def set_aside(self, rows: Iterable[Unreadable]) -> None:
        for row in rows:
            if isinstance(row, Deleted):
                self.deleted[row.reason] += row.rows
                continue
            self.reasons[row.reason] += 1
            self.examples.setdefault(row.reason, row)

    def count_repeats(self, rows: int, corrections: int) -> None:
        """Of rows with the asset and time of an earlier one."""
        self.duplicates += rows - corrections
        self.corrections += corrections

    def rows_set_aside(self) -> list[str]:
        lines = []
        for reason, count in self.reasons.most_common():
            first = self.examples[reason]
            text = printable(first.text[:80])
            lines.append(f"{counted(count, 'row')} set aside: {reason} (first at {first.where}: {text})")
        return lines

    def lines(self) -> list[str]:
        lines = self.rows_set_aside()
        lines += [f"{counted(count, 'event')} only counted: {why}" for why, count in self.deleted.items()]
        for (name, reason), count in sorted(self.bad_cells.totals().items()):
            first = self.bad_cells.first[name, reason]
            where = printable(f"{first.place}, {first.asset}: {first.text[:80]}".removesuffix(": "))
            lines.append(f"{counted(count, 'cell')} of {name} taken as missing: {reason} (first at {where})")
        if self.duplicates:
            lines.append(f"{counted(self.duplicates, 'duplicate')} ignored: {_REPEATED}")
        if self.corrections:
            lines.append(f"{counted(self.corrections, 'correction')} taken: {_REPEATED}, {_DIFFERING}")
        return lines
