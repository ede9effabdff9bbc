"""CSV and its relatives.

Polars reads the lines that have the header's shape. The few others are looked at one by one, so that a
stray quote or a ragged row costs that row alone and never shifts a value into the wrong column.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import polars as pl

from connectors.formats.decoded import EXCERPT, MAX_ROW_SIZE, WHERE, Decoded, Unreadable
from connectors.formats.header import HEAD_ROWS, column_names, find_header, names_found
from connectors.formats.names import Columns, fold
from connectors.formats.numerals import decimal_mark, plain_numbers
from connectors.formats.text import wrong_encoding
from connectors.layout import ReadingsSettings

_SEPARATORS = "\t;|,"
# A quote that is still open after this many lines is a stray one.
_LINES_IN_A_CELL = 50
_REMARK = r"^(#(group|datatype|default)\b|# |```)"
_EVIDENCE_CELLS = 20_000


def _cells(text: str, separator: str) -> list[str] | None:
    """None when the quotes do not pair up."""
    if '"' not in text:
        return text.split(separator)
    try:
        rows = list(csv.reader([text], delimiter=separator, skipinitialspace=separator != " ", strict=True))
    except csv.Error:
        return None
    return rows[0]


def _record(lines: Sequence[str], separator: str) -> tuple[list[str] | None, int]:
    """The cells of the record that starts at the first line, and how many lines it takes."""
    for length in range(1, len(lines) + 1):
        if (length == 1 or '"' in lines[length - 1]) and (
            cells := _cells("\n".join(lines[:length]), separator)
        ):
            return cells, length
    return None, 1


def _separator(head: Sequence[str], layout: ReadingsSettings) -> str:
    def merit(separator: str) -> tuple[int, int]:
        rows = [_cells(line, separator) or [] for line in head if separator in line]
        widths = [len(row) for row in rows if len(row) > 1]
        return max((names_found(row, layout) for row in rows), default=0), len(widths)

    return layout.separator or max(
        _SEPARATORS, key=lambda mark: (merit(mark), not any(merit(mark)) and mark == ",")
    )


class DelimitedReader:
    """Reads one file or message. Lines up to `skip` give no rows."""

    def __init__(self, layout: ReadingsSettings, origin: str, skip: int = 0) -> None:
        self._layout, self._origin, self._skip = layout, origin, skip
        self._decimal = layout.decimal
        self._separator = ","
        self._names: list[str | None] = []
        self._units: dict[str, str] = {}
        self._held = pl.Series(dtype=pl.String)
        self._lines_done = 0

    def read(self, blocks: Iterable[str], *, growing: bool = False) -> Iterator[Decoded]:
        for block in blocks:
            lines = pl.Series([block[:-1]]).str.split("\n").explode()
            yield from self._block(pl.concat([self._held, lines]), more=True)
        if len(self._held) and not growing:
            yield from self._block(self._held, more=False)

    def _block(self, lines: pl.Series, *, more: bool) -> Iterator[Decoded]:
        self._held = lines.clear()
        if not self._names:
            lines = self._below_header(lines)
        if not self._names:
            return
        starts = [0, *self._repeated_headers(lines), len(lines)]
        for part, (start, end) in enumerate(pairwise(starts)):
            if part:
                cells = _cells(lines[start], self._separator) or []
                below = [_cells(line, self._separator) or [] for line in lines[start + 1 : end].head(20)]
                self._names, self._lines_done = column_names(cells, below), self._lines_done + 1
            section = lines[start + bool(part) : end]
            skipped = min(max(self._skip - self._lines_done, 0), len(section))
            self._pass_over(section[:skipped])
            yield self._section(section[skipped:], more=more and end == len(lines))

    def _pass_over(self, lines: pl.Series) -> None:
        """Lines that were read before still show the decimal mark, which a few new ones may not."""
        done = self._lines_done + len(lines)
        if len(lines) and self._decimal is None:
            self._section(lines.head(HEAD_ROWS), more=False)
        self._lines_done = done

    def _below_header(self, lines: pl.Series) -> pl.Series:
        head: list[str] = lines.head(HEAD_ROWS).to_list()
        if head[0].count("\0") > len(head[0]) // 4:
            raise wrong_encoding(self._origin, self._layout.encoding)
        told = re.fullmatch(r'"?sep=([!-/:-@|\t])"?\s*', head[0])
        self._separator = told[1] if told else _separator(head, self._layout)
        rows: list[list[str]] = []
        while len(rows) < len(head):
            cells, length = _record(head[len(rows) : len(rows) + _LINES_IN_A_CELL], self._separator)
            rows += [cells or [], *[[]] * (length - 1)]
        if told:
            rows[0] = []
        header = find_header(rows, self._layout, self._origin)
        body = len(head) if header is None else header.body
        while header and body < len(rows) and not rows[body] and "\n" in "".join(rows[header.row]):
            body += 1
        if header:
            self._names, self._units = header.names, header.units
        self._lines_done += body
        return lines[body:]

    def _repeated_headers(self, lines: pl.Series) -> list[int]:
        """Joined exports repeat the header, and not always with the same columns."""
        names = [name for name in self._names if name]
        known = {fold(name) for name in names}
        anchor = next(iter(Columns(names).called(self._layout.time or "")), names[0])
        return [
            at
            for at in lines.str.contains(f"(?i){pl.escape_regex(anchor)}").arg_true()
            if (cells := {fold(cell) for cell in _cells(lines[at], self._separator) or [] if cell.strip()})
            and len(cells & known) > max(len(cells), len(known)) / 2
        ]

    def _regular(self, lines: pl.Series) -> pl.Series:
        mark = pl.escape_regex(self._separator)
        regular = ~lines.str.contains(rf"{_REMARK}|^[\s{mark}\x22]*$|^\x{{feff}}")
        regular &= lines.str.len_bytes() <= MAX_ROW_SIZE
        if lines.str.contains('"', literal=True).any():
            cell = f'("([^"]|"")*"|[^"{mark}]*)'
            regular &= lines.str.contains(f"^{cell}({mark}{cell})*$")
            lines = lines.str.replace_all('"[^"]*"', "")
        return regular & (lines.str.count_matches(self._separator, literal=True) == len(self._names) - 1)

    def _section(self, lines: pl.Series, *, more: bool) -> Decoded:
        first, regular = self._lines_done + 1, self._regular(lines)
        schema = {name or f"\0{at}": pl.String for at, name in enumerate(self._names)}
        mended, unreadable, taken, end = self._irregular(
            lines, regular.not_().arg_true().to_list(), more=more
        )
        if taken:
            regular = regular.scatter(taken, False)
        rows = regular.head(end).arg_true()
        self._held, self._lines_done = lines[end:], self._lines_done + end
        table = pl.DataFrame(schema=schema)
        if len(rows):
            text = lines.gather(rows).str.join("\n").cast(pl.Binary).item()
            table = pl.read_csv(text, has_header=False, separator=self._separator, schema=schema)
        table = table.with_columns((rows.cast(pl.Int64) + first).alias(WHERE))
        if mended:
            table = pl.concat([table, pl.DataFrame(mended, schema=table.schema, orient="row")]).sort(WHERE)
        for spare in (name for name in schema if name.startswith("\0")):
            # Only at the end of a row does a value without a header show that the cells have shifted.
            if spare == list(schema)[-1]:
                shifted = table[spare].str.strip_chars().fill_null("") != ""
                unreadable += [
                    self._ragged(n, lines[n - first], "more") for n in table[WHERE].filter(shifted)
                ]
                table = table.filter(~shifted)
            table = table.drop(spare)
        plain = self._separator == "," and not lines.str.contains('"', literal=True).any()
        table = table if plain and self._decimal != "comma" else self._plain_numbers(table)
        return Decoded(table, unreadable, self._units, self._lines_done)

    def _irregular(
        self, lines: pl.Series, rows: list[int], *, more: bool
    ) -> tuple[list[list[object]], list[Unreadable], list[int], int]:
        """The rows that can be mended, those that cannot, the lines inside quotes, and where to stop for now."""
        mended: list[list[object]] = []
        unreadable: list[Unreadable] = []
        taken: list[int] = []
        width, texts = len(self._names), lines.to_list() if rows else []
        needed = max(at + 1 for at, name in enumerate(self._names) if name)
        for at in rows:
            line, number = texts[at].lstrip("\ufeff"), self._lines_done + 1 + at
            if (taken and at <= taken[-1]) or re.match(_REMARK, line):
                continue
            if len(line) > MAX_ROW_SIZE // 4 and len(line.encode()) > MAX_ROW_SIZE:
                reason = f"the row is over the limit of {MAX_ROW_SIZE:,} bytes"
                unreadable.append(Unreadable(f"line {number}", reason, line[:EXCERPT]))
                continue
            cells, length = _record([line, *texts[at + 1 : at + _LINES_IN_A_CELL]], self._separator)
            if cells is None and more and at + _LINES_IN_A_CELL > len(texts):
                return mended, unreadable, taken, at
            if cells is None or (length > 1 and not needed <= len(cells) <= width):
                unreadable.append(Unreadable(f"line {number}", "a quote is not closed", line[:EXCERPT]))
            elif not "".join(cells).strip():
                continue
            elif len(cells) < needed or "".join(cells[width:]).strip():
                unreadable.append(self._ragged(number, line, "fewer" if len(cells) < needed else "more"))
            else:
                mended.append([*cells[:width], *[None] * (width - len(cells)), number])
                taken += range(at + 1, at + length)
        return mended, unreadable, taken, len(lines)

    @staticmethod
    def _ragged(number: int, line: str, count: str) -> Unreadable:
        cause = "it may be cut off" if count == "fewer" else "a cell that holds the separator needs quotes"
        return Unreadable(
            f"line {number}", f"the row has {count} cells than the header; {cause}", line[:EXCERPT]
        )

    def _plain_numbers(self, table: pl.DataFrame) -> pl.DataFrame:
        columns, layout = Columns(table.columns), self._layout
        labels = {found for name in (layout.asset, layout.tag) if name for found in columns.called(name)}
        names = [name for name in columns.names if name not in labels]
        if not names:
            return table
        with_commas = [name for name in names if table[name].str.contains(",", literal=True).any()]
        if with_commas and self._decimal is None:
            sample = table.gather_every(1 + table.height * len(names) // _EVIDENCE_CELLS)
            self._decimal = decimal_mark(pl.concat([sample[name] for name in names]), self._origin)
        if self._decimal is None:
            return table
        changed = names if self._decimal == "comma" else with_commas
        return table.with_columns(
            plain_numbers(pl.nth(table.get_column_index(name)), self._decimal).alias(name) for name in changed
        )
