"""Propose `inventory.table` from a folder that holds a capacity table for each tank."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from connectors.errors import UserError
from connectors.formats.files import SUFFIXES
from connectors.formats.names import listed
from monitor.config.tank import TableSettings
from monitor.ingest.capacity_sheet import CapacitySheet
from monitor.ingest.capacity_tables import read_capacity_table
from monitor.ingest.proposal.draft import Section


def propose_table(folder: Path, assets: Sequence[str], gauge_unit: str) -> Section:
    """The keys of `inventory.table`, and the doubts about them."""
    pattern = _pattern(folder, assets)
    files = {asset: folder / pattern.replace("{asset}", asset) for asset in assets}
    found = [asset for asset, file in files.items() if file.is_file()]
    table = Section({"path": (folder / pattern).as_posix(), "level_unit": gauge_unit, "volume_unit": "m3"})
    try:
        stated = CapacitySheet(files[found[0]], None, TableSettings.model_validate(table.keys)).stated()
        table.keys |= stated
        table.remarks += [
            f"Unsure: the tables do not give their {key}, so check it."
            for key in ("level_unit", "volume_unit")
            if key not in stated
        ]
        _try_each(table.keys, found)
    except UserError as error:
        table.remarks.append(f"Unsure: {error}.")
    if lacking := [asset for asset in assets if asset not in found]:
        table.remarks.append(
            f"Unsure: there is no {pattern} for {listed(lacking)}. NO LOSS IS FOUND in such a tank until you"
            " add its file, or give it a `table` or `shape` of its own under `assets`."
        )
    return table


def _pattern(folder: Path, assets: Sequence[str]) -> str:
    """The file name that fits most tanks, with `{asset}` in place of the tank."""
    try:
        names = sorted(file.name for file in folder.iterdir() if file.suffix.lower() in SUFFIXES)
    except OSError as error:
        raise UserError(
            f"--tables takes a folder with a file for each tank; {folder}: {error.strerror}"
        ) from None
    # T1 is not the tank of T10.csv.
    words = {asset: re.compile(rf"(?<!\d){re.escape(asset)}(?!\d)") for asset in assets}
    patterns = Counter(
        word.sub("{asset}", name, count=1)
        for asset, word in words.items()
        for name in names
        if asset in name and word.search(name)
    )
    if not patterns:
        raise UserError(
            f"no table in {folder} has a tank's name in its own; name the files as the readings name the"
            f" tanks, which are: {listed(assets)}"
        )
    return min(patterns, key=lambda pattern: (-patterns[pattern], len(pattern)))


def _try_each(keys: dict[str, Any], assets: Sequence[str]) -> None:
    settings = TableSettings.model_validate(keys)
    # A table of ullages cannot be read until the config has the gauge's height.
    if settings.index == "innage":
        for asset in assets:
            read_capacity_table(settings, asset, None)
