"""CSV and its relatives.

Polars reads the lines that have the header's shape. The few others are looked at one by one, so that a
stray quote or a ragged row costs that row alone and never shifts a value into the wrong column.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from connectors.errors import UserError
from connectors.formats.aligned import Alignment, alignment_of
from connectors.formats.csv_lines import (
    LINES_IN_A_RECORD,
    cells_of,
    fewest_cells,
    is_cut_off,
    record_at,
    separator_of,
)
from connectors.formats.decoded import MAX_EMPTY_CELLS, WHERE, Decoded
from connectors.formats.header import HEAD_ROWS, Header, column_names, find_header, has_keys, names_found
from connectors.formats.names import Columns, fold, unnumbered
from connectors.formats.numerals import decimal_mark, plain_numbers
from connectors.formats.sections import Sections
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings

_REMARK = r"^(#(group|datatype|default)\b|# |```)"
_EVIDENCE_CELLS = 20_000


def _ragged(number: int, line: str, *, short: bool) -> Unreadable:
    reason = "the row has more cells than the header; a cell that holds the separator needs quotes"
    if short:
        reason = "the row has fewer cells than the header; it may be cut off"
    return Unreadable(f"line {number}", reason, line[:EXCERPT])


@dataclass
class _Mending:
    """What became of the lines that lack the header's shape."""

    # Where to stop for now: a quote may be closed in the next block.
    end: int
    rows: list[list[object]] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    inside_quotes: list[int] = field(default_factory=list)


class DelimitedReader:
    """Reads one file or message. Lines up to `skip` give no rows."""

    def __init__(self, layout: ReadingsSettings, origin: str, skip: int = 0) -> None:
        self._layout, self._origin, self._skip = layout, origin, skip
        self._decimal = layout.decimal
        self._separator = ","
        self._names: list[str | None] = []
        self._fewest_cells = 0
        self._header = Header(range(0), 0, [], {}, [])
        self._heading: list[str] = []
        self._alignment: Alignment | None = None
        self._sections = Sections(layout)
        self._held = pl.Series(dtype=pl.String)
        self._lines_done = 0

    def read(self, blocks: Iterable[str], *, growing: bool = False) -> Iterator[Decoded]:
        above = pl.Series(dtype=pl.String)
        for block in blocks:
            lines = pl.Series([block.removesuffix("\n")]).str.split("\n").explode()
            if not block.endswith("\n") and is_cut_off(block, above.to_list(), self._separator):
                number = self._lines_done + len(self._held) + 1
                cut = Unreadable(f"line {number}", "the file ends in the middle of a value", block[:EXCERPT])
                yield Decoded(pl.DataFrame(), [cut], done=self._lines_done)
                break
            above = lines.tail(HEAD_ROWS)
            yield from self._block(pl.concat([self._held, lines]), more=True)
        if len(self._held) and not growing:
            yield from self._block(self._held, more=False)

    def _block(self, lines: pl.Series, *, more: bool) -> Iterator[Decoded]:
        self._held = lines.clear()
        if not self._names and not self._layout.separator:
            self._alignment = self._alignment_of(lines.head(HEAD_ROWS).to_list())
        if self._alignment:
            lines = self._alignment.with_tabs(lines)
        if titles := self._sections.titles_among(lines, self._lines_done + 1):
            lines = lines.clone().scatter(titles, "")
        if not self._names:
            lines = self._below_header(lines)
        if not self._names:
            return
        lines, changes = self._later_headers(lines)
        for part, (start, end) in enumerate(pairwise([0, *changes, len(lines)])):
            if part:
                cells, *below = (cells_of(line, self._separator) for line in lines[start:end].head(20))
                self._names, self._lines_done = column_names(cells, below), self._lines_done + 1
                self._fewest_cells = fewest_cells(below, self._names)
            section = lines[start + bool(part) : end]
            skipped = min(max(self._skip - self._lines_done, 0), len(section))
            self._pass_over(section[:skipped])
            yield self._section(section[skipped:], more=more and end == len(lines))

    def _alignment_of(self, head: list[str]) -> Alignment | None:
        """A header that the config names outweighs any preamble that is lined up with spaces."""
        separator = separator_of(head, self._layout)
        if not (alignment := alignment_of(head, separator)):
            return None
        header = find_header([cells_of(line, separator) for line in head], self._layout, self._origin)
        named = header and names_found(list(filter(None, header.names)), self._layout)
        return (
            None
            if header and (header.fits or (named and has_keys(header.names, self._layout)))
            else alignment
        )

    def _pass_over(self, lines: pl.Series) -> None:
        """Lines that were read before still show the decimal mark, which a few new ones may not."""
        done = self._lines_done + len(lines)
        if len(lines) and self._decimal is None:
            self._section(lines.head(HEAD_ROWS), more=False)
        self._lines_done = done

    def _below_header(self, lines: pl.Series) -> pl.Series:
        head: list[str] = lines.head(HEAD_ROWS).to_list()
        told = re.fullmatch(r'"?sep=([!-/:-@|\t])"?\s*', head[0])
        self._separator = told[1] if told else "\t" if self._alignment else separator_of(head, self._layout)
        rows: list[list[str]] = []
        while len(rows) < len(head):
            cells, length = record_at(head, len(rows), self._separator)
            rows += [cells, *[[]] * (length - 1)]
        if told:
            rows[0] = []
        header = find_header(rows, self._layout, self._origin)
        body = len(head) if header is None else header.body
        while header and body < len(rows) and not rows[body] and "\n" in "".join(rows[header.rows[-1]]):
            body += 1
        if header:
            self._header, self._names = header, header.names
            # A header of one row may change and change back, so `_later_headers` must see it.
            own = head[header.rows[0]] if len(header.rows) == 1 else None
            self._heading = ["" if line == own or line.count('"') % 2 else line for line in head[:body]]
            self._fewest_cells = fewest_cells(rows[body:], self._names)
        self._lines_done += body
        return lines[body:]

    def _later_headers(self, lines: pl.Series) -> tuple[pl.Series, list[int]]:
        """Joined exports repeat the header. Blank those that say the same, and find those that differ."""
        if any(self._heading):
            again = self._header.repeats(self._heading, lines.str.strip_prefix("\ufeff"), self._origin)
            lines = lines.clone().scatter(again.arg_true(), "")
        current = [fold(name or "") for name in self._names]
        names, mark = [name for name in self._names if name], pl.escape_regex(self._separator)
        anchor = pl.escape_regex(
            unnumbered(next(iter(Columns(names).called(self._layout.time or "")), names[0]))
        )
        same, changed = [], []
        for at in lines.str.contains(rf'(?i)(^|{mark})[ "\x{{feff}}]*{anchor}[ "]*({mark}|$)').arg_true():
            cells = [fold(cell) for cell in cells_of(lines[at].lstrip("\ufeff"), self._separator)]
            if cells == current:
                same.append(at)
            elif 2 * len(set(cells) & set(current) - {""}) >= min(len(cells), len(names)):
                changed.append(at)
                current = cells
        return lines.clone().scatter(same, "") if same else lines, changed

    def _regular(self, lines: pl.Series) -> pl.Series:
        mark = pl.escape_regex(self._separator)
        regular = ~lines.str.contains(rf"{_REMARK}|^[\s{mark}\x22]*$|^\x{{feff}}")
        if lines.str.contains('"', literal=True).any():
            cell = f'("([^"]|"")*"|[^"{mark}]*)'
            regular &= lines.str.contains(f"^{cell}({mark}{cell})*$")
            lines = lines.str.replace_all('"[^"]*"', "")
        return regular & (lines.str.count_matches(self._separator, literal=True) == len(self._names) - 1)

    def _section(self, lines: pl.Series, *, more: bool) -> Decoded:
        """The rows of lines that share a header."""
        first, regular = self._lines_done + 1, self._regular(lines)
        mended = self._mend(lines, regular.not_().arg_true().to_list(), more=more)
        if mended.inside_quotes:
            regular = regular.scatter(mended.inside_quotes, False)
        rows = regular.head(mended.end).arg_true()
        self._held, self._lines_done = lines[mended.end :], self._lines_done + mended.end

        schema = {name or f"{WHERE} {at}": pl.String for at, name in enumerate(self._names)}
        table = pl.DataFrame(schema=schema)
        if len(rows):
            text = lines.gather(rows).str.join("\n").cast(pl.Binary).item()
            table = pl.read_csv(text, has_header=False, separator=self._separator, schema=schema)
        table = table.with_columns((rows.cast(pl.Int64) + first).alias(WHERE))
        kept = [*map(list(schema).__getitem__, self._kept()), WHERE]
        table = table[kept]
        if mended.rows:
            table = pl.concat([table, pl.DataFrame(mended.rows, table.schema, orient="row")]).sort(WHERE)
        if self._names[-1] is None:
            # The header ends with a separator, so a value in the last place shows that cells have shifted.
            shifted = table.to_series(len(kept) - 2).str.strip_chars().fill_null("") != ""
            mended.unreadable += [
                _ragged(n, lines[n - first], short=False) for n in table[WHERE].filter(shifted)
            ]
            table = table.filter(~shifted)
        table = pl.DataFrame([table[name] for name in (*self._names, WHERE) if name])
        if self._separator != "," or self._decimal == "comma" or lines.str.contains('"', literal=True).any():
            table = self._plain_numbers(table)
        table = self._sections.labelled(table)
        header = self._header
        return Decoded(
            table, mended.unreadable, header.units, self._lines_done, header.titles, header.numbers
        )

    def _kept(self) -> list[int]:
        """The named columns, and the last. A stray cell far to the right leaves thousands between."""
        return [at for at, name in enumerate(self._names) if name or at == len(self._names) - 1]

    def _mend(self, lines: pl.Series, irregular: list[int], *, more: bool) -> _Mending:
        mended, width = _Mending(len(lines)), len(self._names)
        texts = lines.str.strip_prefix("\ufeff").to_list() if irregular else []
        named = max(at + 1 for at, name in enumerate(self._names) if name)
        kept, room = self._kept(), MAX_EMPTY_CELLS
        for at in irregular:
            line, number = texts[at], self._lines_done + 1 + at
            if (mended.inside_quotes and at <= mended.inside_quotes[-1]) or re.match(_REMARK, line):
                continue
            cells, length = record_at(texts, at, self._separator)
            # A short row that still ends with a separator has lost a cell further left.
            needed = self._fewest_cells if cells and cells[-1].strip() else named
            if (
                not cells
                and more
                and at + LINES_IN_A_RECORD > len(texts)
                and not self._whole_row_after(texts, at)
            ):
                mended.end = at
                break
            if not cells or (length > 1 and not needed <= len(cells) <= width):
                mended.unreadable.append(
                    Unreadable(f"line {number}", "a quote is not closed", line[:EXCERPT])
                )
            elif not "".join(cells).strip():
                continue
            elif len(cells) < needed or "".join(cells[width:]).strip():
                mended.unreadable.append(_ragged(number, line, short=len(cells) < needed))
            else:
                if (room := room - len(kept) + len(cells)) < 0:
                    raise UserError(
                        f"{self._origin} has {len(kept):,} columns, which few rows fill; export fewer"
                    )
                mended.rows.append([*(cells[i] if i < len(cells) else None for i in kept), number])
                mended.inside_quotes += range(at + 1, at + length)
        return mended

    def _whole_row_after(self, lines: list[str], at: int) -> bool:
        """A stray quote must not hold back the rows of a growing file until fifty more have come."""
        return any(len(cells_of(line, self._separator)) == len(self._names) for line in lines[at + 1 :])

    def _plain_numbers(self, table: pl.DataFrame) -> pl.DataFrame:
        columns, layout = Columns(table.columns), self._layout
        labels = {found for name in (layout.asset, layout.tag) if name for found in columns.called(name)}
        names = [name for name in columns.names if name not in labels]
        if not names:
            return table
        with_commas = [name for name in names if table[name].str.contains(",", literal=True).any()]
        if self._decimal is None and (with_commas or self._separator == ";"):
            sample = table.gather_every(1 + table.height * len(names) // _EVIDENCE_CELLS)
            cells = pl.concat([sample[name] for name in names])
            self._decimal = decimal_mark(cells, self._origin, points_in_doubt=self._separator == ";")
        if self._decimal is None:
            return table
        changed = names if self._decimal == "comma" else with_commas
        return table.with_columns(
            plain_numbers(pl.nth(table.get_column_index(name)), self._decimal).alias(name) for name in changed
        )
