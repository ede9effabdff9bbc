"""Tables and titled sections."""

from collections.abc import Iterable, Iterator, Sequence

from connectors.words import printable
from monitor.alerts.wording import UNKNOWN


def as_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], figures: Sequence[str] = ()
) -> Iterator[str]:
    cells = [[printable(UNKNOWN if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(len, column)), 40) for column in zip(*cells, strict=True)]
    aligns = [str.rjust if name in figures else str.ljust for name in header]
    for row in cells if len(cells) > 1 else [["None."]]:
        padded = (align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=False))
        yield "  ".join(padded).rstrip()


def sections(parts: dict[str, Iterable[str]]) -> Iterator[str]:
    for title, lines in parts.items():
        yield title
        yield from (f"  {line}" for line in lines)
