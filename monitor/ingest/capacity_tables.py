"""Read a tank's capacity table from the file that the config names."""

import glob
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import numpy as np

from connectors.errors import UserError
from connectors.words import printable
from monitor.config.site import Site
from monitor.config.tank import LONGEST, TableSettings
from monitor.config.units import to_metric
from monitor.gauging import CapacityTable
from monitor.ingest.capacity_sheet import CapacitySheet

_ASSET = "{asset}"


def read_capacity_table(
    settings: TableSettings, asset: str | None, gauge_height: float | None
) -> CapacityTable:
    """A UserError names the file, and the row that is at fault."""
    if asset is None and _depends_on_asset(settings):
        raise UserError("each asset has its own capacity table; name it with --asset")
    return _parsed(settings, asset, gauge_height, file_stamp(settings, asset or ""))


# Catching up on reports asks for the same few tables for each day, and parsing them was most of its time.
@lru_cache(maxsize=32)
def _parsed(
    settings: TableSettings, asset: str | None, gauge_height: float | None, _stamp: object
) -> CapacityTable:
    sheet = _open(settings, asset or "")
    try:
        names, written_levels, written_volumes = zip(*sheet.entries(asset), strict=True)
        levels = to_metric(np.array(written_levels), settings.level_unit)
        if levels.max() > LONGEST:
            top = f"{max(written_levels):g} {settings.level_unit}"
            raise ValueError(f"no tank is {top} high; check inventory.table.level_unit")
        if settings.index == "ullage":
            levels = (gauge_height or np.nan) - levels
        # To a nanometre, so that the top row still holds for the same level converted from another unit.
        return CapacityTable(
            levels.round(9), to_metric(np.array(written_volumes), settings.volume_unit), names
        )
    except ValueError as error:
        raise UserError(f"{sheet.origin}: {error}") from None


def file_stamp(settings: TableSettings, asset: str) -> tuple[int, ...] | None:
    """While this stays, so does the table. None if there is no such file."""
    try:
        found = Path(str(settings.path).replace(_ASSET, asset)).stat()
    except (OSError, ValueError):
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def assets_with_tables(site: Site) -> list[str | None]:
    """Those under `assets`, and those that the site's own `table` has a file, sheet or rows for.

    None stands for all the assets that share one table.
    """
    named: list[str | None] = [name for name in site.assets if site.tank_of(name).table]
    if not (table := site.inventory.table):
        return named
    if not _depends_on_asset(table):
        own = [name for name in named if site.tank_of(name) != site.inventory]
        return [None, *own] if site.inventory_of(None) else own
    found = [name for name in _assets_found(table) if name not in site.assets]
    if not named and not found:
        raise UserError(f"no asset has a table in {table.path}; check inventory.table")
    # Where each tank must add keys of its own, one that is not listed keeps no balance.
    return [*named, *filter(site.inventory_of, found)]


def _depends_on_asset(settings: TableSettings) -> bool:
    return bool(settings.asset) or _ASSET in f"{settings.path} {settings.sheet}"


def _open(settings: TableSettings, asset: str) -> CapacitySheet:
    # The name comes with the readings. Windows' rules are the stricter: they know both slashes, and drives.
    is_file_name = PureWindowsPath(asset).name == asset and asset.strip(". ") and asset.isprintable()
    if _ASSET in str(settings.path) and not is_file_name:
        raise UserError(
            f"the asset's name {printable(asset)} cannot be part of a file's name;"
            " give it a table of its own under assets"
        )
    path = Path(str(settings.path).replace(_ASSET, asset))
    return CapacitySheet(path, settings.sheet and settings.sheet.replace(_ASSET, asset), settings)


def _names_in(template: str, texts: list[str]) -> list[str]:
    first, *others = map(re.escape, template.split(_ASSET))
    matches = (re.fullmatch(first + "(.+)" + r"(?:\1)".join(others), text) for text in texts)
    return [match[1] for match in matches if match]


def _assets_found(settings: TableSettings) -> Iterator[str]:
    if _ASSET in (path := str(settings.path)):
        files = glob.glob("*".join(map(glob.escape, path.split(_ASSET))))  # noqa: PTH207
        yield from _names_in(path, sorted(files))
    elif settings.sheet and _ASSET in settings.sheet:
        from connectors.formats.workbook import sheet_names

        for name in _names_in(settings.sheet, sheet_names(settings.path)):
            # A cover sheet is no tank's table.
            if _open(settings, name).has_numbers():
                yield name
    else:
        yield from _open(settings, "").assets()
