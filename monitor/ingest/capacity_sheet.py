"""Find the levels and volumes among the cells of a capacity table, however it is headed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, joined
from connectors.formats.files import encoding_of, read_file
from connectors.formats.names import Columns, fold, listed, unnumbered
from connectors.formats.numerals import plain_numbers
from connectors.layout import ReadingsSettings
from connectors.words import printable
from monitor.config.tank import TableSettings
from monitor.config.units import QUANTITY_OF, from_metric, inches_in, read_quantity, to_metric, unit_named
from monitor.ingest.cells import as_text, number_in

# Twenty metres in steps of a millimetre, for each of 25 tanks.
MAX_ROWS = 500_000
_LEVEL_WORDS = re.compile(r"dip|level|height|depth|innage|sounding|gauge|ullage|outage")
_ULLAGE_WORDS = re.compile(r"ullage|outage")
_INNAGE_WORDS = re.compile(r"innage|sounding")
_VOLUME_WORDS = re.compile(r"vol|capacity|content|gal|lit(re|er)|barrel")
_GALLONS = re.compile(r"(?<![a-z])gal(s|lons?)?(?![a-z])")
_IMPERIAL = re.compile(r"(?<![a-z])(imp(erial)?|uk)(?![a-z])")
# A column of the volume that each step of level adds.
_STEP_WORDS = re.compile(r"diff|incr|(?<![a-z])(per_|(gal|bbl|barrel|lit|l|m3)(re|er|lon)?s?_?/)")
_BLANKS = ("", "-", "n/a", "#n/a", "null", "nan")


@dataclass(frozen=True)
class _Column:
    name: str
    # The name with the words between it and the first number, such as a unit, folded.
    heading: str
    cells: list[str]

    def units(self, quantity: str) -> set[str]:
        # "In" is also a word, as in "level in mm".
        words = re.findall(r"[^\W_]+", re.sub(r"_in_(?=\w)", "_", self.heading))
        units = {unit for word in words if (unit := unit_named(word))}
        if _GALLONS.search(self.heading):
            units.add("US_gal")
        return {unit for unit in units if QUANTITY_OF[unit] == quantity}

    def says_ullage(self) -> bool:
        return bool(_ULLAGE_WORDS.search(self.heading)) and not _INNAGE_WORDS.search(self.heading)

    def is_numeric(self) -> bool:
        filled = [cell for cell in self.cells if cell]
        return 2 * sum(map(_starts_as_number, filled)) > len(filled)


def _starts_as_number(cell: str) -> bool:
    return bool(re.match(r"[-+]?\.?\d", cell))


class CapacitySheet:
    """The cells of one file, or of one sheet of a workbook."""

    def __init__(self, path: Path, sheet: str | None, settings: TableSettings) -> None:
        self.origin = printable(f"{path}, sheet {sheet}" if sheet else str(path))
        self._settings = settings
        self._rows: list[int] = []
        self._columns: list[_Column] = []
        self._read(path, sheet)

    def has_numbers(self) -> bool:
        return sum(column.is_numeric() for column in self._columns) >= 2

    def assets(self) -> list[str]:
        cells = self._called(self._settings.asset or "", "asset").cells
        return [name for name in dict.fromkeys(cells) if name]

    def stated(self) -> dict[str, str]:
        """The keys of `inventory.table` that the headings settle."""
        levels, volume = self._choose()
        units = {"level_unit": levels[0].units("length"), "volume_unit": volume.units("volume")}
        keys = {key: min(stated) for key, stated in units.items() if stated}
        return keys | ({"index": "ullage"} if levels[0].says_ullage() else {})

    def entries(self, asset: str | None) -> list[tuple[str, float, float]]:
        """For each row with a volume: its name, and the level and volume in the table's own units."""
        levels, volume = self._choose()
        self._check_units(levels, volume)
        self._check_index(levels[0])
        if len(levels) > 1:
            levels[0] = _with_feet_repeated(*levels[:2])
        own = range(len(self._rows)) if not self._settings.asset else self._rows_of(asset)
        numbered = [at for at in own if any(_starts_as_number(column.cells[at]) for column in levels)]
        found = []
        for at in own:
            parts, held = [column.cells[at] for column in levels], volume.cells[at]
            # Remarks and totals stand below the table; within it, every volume needs its level.
            if held.lower() in _BLANKS or not numbered or at > numbered[-1]:
                continue
            name = printable(f"row {self._rows[at]} ({' '.join(parts)[:40]}: {held[:40]})")
            level, amount = self._level(parts, levels), _number(held, self._settings.volume_unit)
            if level is None or amount is None:
                what = "level" if level is None else "volume"
                remedy = ", or set inventory.table.decimal" if "," in "".join([*parts, held]) else ""
                raise UserError(f"{self.origin}: the {what} in {name} is not a number; correct it{remedy}")
            found.append((name, level, amount))
        if not found:
            raise UserError(f"{self.origin} has no row with a level and a volume; check inventory.table")
        return found

    def _read(self, path: Path, sheet: str | None) -> None:
        settings, parts, count = self._settings, [], 0
        layout = ReadingsSettings(
            asset=settings.asset,
            value=[*settings.level, *filter(None, [settings.volume])],
            header_row=settings.header_row,
            encoding=settings.encoding,
            decimal=settings.decimal,
        ).model_copy(update={"sheet": sheet})
        try:
            layout = layout.model_copy(update={"encoding": encoding_of(path, layout)})
            for part in read_file(path, layout):
                parts.append(part)
                if (count := count + part.table.height) > MAX_ROWS:
                    raise UserError(f"{self.origin} has over {MAX_ROWS:,} rows; give each tank its own file")
        except UserError as error:
            # The readers' remedies name the keys of `readings`, which the table has too.
            remedy = re.sub(r"readings\.(?=sheet|decimal|encoding)", "inventory.table.", str(error))
            raise UserError(printable(re.sub(r" \(for init, [-\w]+\)", "", remedy))) from None
        whole = joined(parts)
        for row in whole.unreadable:
            if _starts_as_number(row.text.lstrip('",;\t ')):
                raise UserError(f"{self.origin}, {row.where}: {row.reason}")
        if whole.table.height:
            cells = {column.name: self._texts(column) for column in whole.table.drop(WHERE)}
            self._take(whole.table[WHERE].to_list(), cells, dict(parts[0].units))

    def _texts(self, column: pl.Series) -> list[str]:
        cells = as_text(column).fill_null("").str.strip_chars()
        if mark := self._settings.decimal:
            # A workbook's true numbers have a point in any language; only those typed as text have a comma.
            plain = cells.to_frame().select(plain_numbers(pl.first(), mark)).to_series()
            cells = plain.zip_with(cells.str.contains(",", literal=True), cells)
        return cells.to_list()

    def _take(self, rows: list[int], cells: dict[str, list[str]], units: dict[str, str]) -> None:
        if all(_starts_as_number(name) and not re.search("[A-Za-z]", unnumbered(name)) for name in cells):
            # There is no header, so the reader took the first row for one.
            rows = [rows[0] - 1, *rows]
            cells = {name: [unnumbered(name), *column] for name, column in cells.items()}
        numbers = [sum(map(_starts_as_number, row)) for row in zip(*cells.values(), strict=True)]
        body = next((at for at, count in enumerate(numbers) if count >= 2), 0)
        # A number with no heading between it and the table is a row that has lost a cell.
        while body and numbers[body - 1]:
            body -= 1
        self._rows = rows[body:]
        for name, column in cells.items():
            words = [cell for cell in column[:body] if not _starts_as_number(cell)]
            heading = fold(" ".join([unnumbered(name), units.get(name, ""), *words]))
            self._columns.append(_Column(name, heading, column[body:]))

    def _rows_of(self, asset: str | None) -> list[int]:
        cells = self._called(self._settings.asset or "", "asset").cells
        if asset not in cells:
            raise UserError(
                f"{self.origin} has no rows of {printable(str(asset))}, only of {listed(self.assets())}"
            )
        return [at for at, cell in enumerate(cells) if cell == asset]

    def _called(self, name: str, key: str) -> _Column:
        names = Columns([column.name for column in self._columns])
        found = [column for column in self._columns if column.name in names.called(name)]
        if len(found) != 1:
            lack = "several columns" if found else "no column"
            hint = f"choose one of: {listed(names.called(name))}" if found else names.hint(name)
            raise UserError(f"{self.origin} has {lack} {name}, which inventory.table.{key} names; {hint}")
        return found[0]

    def _choose(self) -> tuple[list[_Column], _Column]:
        """The columns that the config names; else those whose headings say so; else the only two."""
        settings = self._settings
        levels = [self._called(name, "level") for name in settings.level]
        volumes = [self._called(settings.volume, "volume")] if settings.volume else []
        taken = [*levels, *volumes, *([self._called(settings.asset, "asset")] if settings.asset else [])]
        free = [column for column in self._columns if column not in taken and column.is_numeric()]
        free = [column for column in free if not _STEP_WORDS.search(column.heading)]
        volumes = volumes or [c for c in free if _VOLUME_WORDS.search(c.heading) or c.units("volume")]
        volumes = _in_unit(volumes, settings.volume_unit)
        levels = levels or self._levels_among([column for column in free if column not in volumes])
        rest = [column for column in free if column not in levels and column not in volumes]
        if len(rest) == (not levels) + (not volumes):
            levels, volumes = levels or rest[:1], volumes or rest[-1:]
        if not levels or len(volumes) != 1:
            names = listed(column.name for column in self._columns)
            raise UserError(
                f"{self.origin}: it is unclear which columns hold the levels and the volumes; name them in"
                f" inventory.table.level and inventory.table.volume. The columns are: {names}"
                if self.has_numbers()
                else f"{self.origin} has no two columns of numbers; check that it is a capacity table"
            )
        return levels, volumes[0]

    def _levels_among(self, columns: list[_Column]) -> list[_Column]:
        found = [
            column for column in columns if _LEVEL_WORDS.search(column.heading) or column.units("length")
        ]
        by_ullage = self._settings.index == "ullage"
        found = [c for c in found if bool(_ULLAGE_WORDS.search(c.heading)) == by_ullage] or found
        feet, inches = (
            [column for column in found if unit in column.units("length")] for unit in ("ft", "in")
        )
        if len(feet) == 1 and inches and feet[0] not in inches and _stays_below(inches[0], 12):
            after = columns[columns.index(inches[0]) + 1 :][:1]
            fractions = [c for c in after if re.search("16|8|sixteenth|eighth|frac", c.heading)]
            return [feet[0], inches[0], *fractions]
        found = _in_unit(found, self._settings.level_unit)
        # A doubled header may stand over the same cells twice.
        return found[:1] if all(column.cells == found[0].cells for column in found) else []

    def _check_units(self, levels: Sequence[_Column], volume: _Column) -> None:
        for key, column in (("level_unit", levels[0]), ("volume_unit", volume)):
            unit = getattr(self._settings, key)
            stated = column.units(QUANTITY_OF[unit])
            if key == "volume_unit" and _GALLONS.search(column.heading) and _IMPERIAL.search(column.heading):
                raise UserError(
                    f"{self.origin}: the column {printable(column.name)} is in imperial gallons;"
                    " convert it to litres, at 4.54609 each"
                )
            if stated and unit not in stated:
                raise UserError(
                    f"{self.origin}: the column {printable(column.name)} is in {min(stated)}, but"
                    f" inventory.table.{key} is {unit}; correct one of them"
                )

    def _check_index(self, level: _Column) -> None:
        """A table of the empty space rises with the ullage, so its numbers alone would pass for innages."""
        if level.says_ullage() and self._settings.index != "ullage":
            raise UserError(
                f"{self.origin}: the column {printable(level.name)} says that it is indexed by ullage;"
                " set inventory.table.index to ullage, or correct the heading"
            )

    def _level(self, parts: Sequence[str], columns: Sequence[_Column]) -> float | None:
        unit = self._settings.level_unit
        if len(parts) > 1:
            feet, inches, fraction = (*parts, "")[:3]
            if fraction and "/" not in fraction:
                fraction += "/8" if re.search("8|eighth", columns[2].heading) else "/16"
            total = inches_in(f"{feet}ft {inches} {fraction}")
        elif (number := _number(parts[0], unit)) is not None or unit not in ("ft", "in"):
            return number
        else:
            total = inches_in(parts[0])
            if total is None and unit == "in":
                total = inches_in(f"{parts[0]} in")
        return None if total is None else from_metric(to_metric(total, "in"), unit)


def _number(cell: str, unit: str) -> float | None:
    """A plain number, or one that is followed by the column's own unit."""
    cell = re.sub(r"(?<=\d)[ '’](?=\d{3}(?![\d/]))", "", unicodedata.normalize("NFKC", cell))
    if (number := number_in(cell)) is not None:
        return number if math.isfinite(number) else None
    try:
        number, written = read_quantity(cell, QUANTITY_OF[unit])
    except ValueError:
        return None
    return number if written in (unit, None) else None


def _with_feet_repeated(feet: _Column, inches: _Column) -> _Column:
    """A strapping table often gives each foot once, in a cell that is merged over its inches."""
    cells: list[str] = []
    for foot, inch in zip(feet.cells, inches.cells, strict=True):
        cells.append(cells[-1] if cells and not foot and _starts_as_number(inch) else foot)
    return replace(feet, cells=cells)


def _in_unit(columns: list[_Column], unit: str) -> list[_Column]:
    return [column for column in columns if unit in column.units(QUANTITY_OF[unit])] or columns


def _stays_below(column: _Column, limit: float) -> bool:
    return all((number_in(cell) or 0) < limit for cell in column.cells)
