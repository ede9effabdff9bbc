"""What went wrong while reading a file, summed up for the user."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from connectors.formats.decoded import WHERE, Unreadable
from connectors.words import counted, printable

_DIFFERING = (
    ", yet not all with its values; check readings.asset and readings.timezone, and that the times have"
    " their seconds and any AM or PM"
)


@dataclass
class ProblemTally:
    bad_cells: Counter[tuple[str, str]] = field(default_factory=Counter)
    duplicates: int = 0
    duplicates_differ: bool = False
    reasons: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Unreadable] = field(default_factory=dict)

    def set_aside(self, rows: Iterable[Unreadable]) -> None:
        for row in rows:
            self.reasons[row.reason] += 1
            self.examples.setdefault(row.reason, row)

    def count_duplicates(self, samples: pl.DataFrame, count: int) -> None:
        """Duplicates that hold other values are often readings whose time or asset was misunderstood."""
        self.duplicates += count
        if count and not self.duplicates_differ:
            self.duplicates_differ = samples.drop(WHERE).n_unique() > samples.n_unique(["time", "asset"])

    def rows_set_aside(self) -> list[str]:
        lines = []
        for reason, count in self.reasons.most_common():
            first = self.examples[reason]
            text = printable(first.text[:80])
            lines.append(f"{counted(count, 'row')} set aside: {reason} (first at {first.where}: {text})")
        return lines

    def lines(self) -> list[str]:
        cells = [
            f"{counted(count, 'cell')} of {name} taken as missing: {reason}"
            for (name, reason), count in sorted(self.bad_cells.items())
        ]
        repeats = f"{counted(self.duplicates, 'duplicate')} ignored: same asset and time as an earlier row"
        repeats += _DIFFERING * self.duplicates_differ
        return self.rows_set_aside() + cells + [repeats] * bool(self.duplicates)
