"""Propose `inventory.table` from a folder that holds a capacity table for each tank."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from connectors.errors import UserError
from connectors.formats.files import SUFFIXES
from connectors.formats.names import listed
from monitor.config.tank import LONGEST, TableSettings
from monitor.ingest.capacity_sheet import CapacitySheet
from monitor.ingest.capacity_tables import read_capacity_table
from monitor.ingest.proposal.draft import Section


def propose_table(folder: Path, assets: Sequence[str], gauge_unit: str) -> Section:
    """The keys of `inventory.table`, and the doubts about them."""
    pattern = _pattern(folder, assets)
    files = {asset: folder / pattern.replace("{asset}", asset) for asset in assets}
    found = [asset for asset, file in files.items() if file.is_file()]
    table = Section({"path": (folder / pattern).as_posix(), "level_unit": gauge_unit, "volume_unit": "m3"})
    stated = _stated([files[asset] for asset in found], TableSettings.model_validate(table.keys))
    table.keys |= stated
    table.remarks += [
        f"Unsure: the tables do not give their {key}, so check it."
        for key in ("level_unit", "volume_unit")
        if key not in stated
    ]
    if faults := dict(_faults(TableSettings.model_validate(table.keys), found)):
        first, *others = faults
        table.remarks.append(f"Unsure: {faults[first]}.")
        table.remarks += [f"Nor can the table be read for {listed(others)}."] * bool(others)
    if lacking := [asset for asset in assets if asset not in found]:
        table.remarks.append(
            f"Unsure: there is no {pattern} for {listed(lacking)}. NO LOSS IS FOUND in such a tank until you"
            " add its file, or give it a `table` or `shape` of its own under `assets`."
        )
    return table


def _pattern(folder: Path, assets: Sequence[str]) -> str:
    """The file name that fits most tanks, with `{asset}` in place of the tank."""
    try:
        files = sorted(
            file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and file.is_file()
        )
    except OSError as error:
        raise UserError(
            f"--tables takes a folder with a file for each tank; {folder}: {error.strerror}"
        ) from None
    # T1 is not the tank of T10.csv.
    words = {asset: re.compile(rf"(?<!\d){re.escape(asset)}(?!\d)") for asset in assets}
    patterns = Counter(
        f"{file.name[: place.start()]}{{asset}}{file.name[place.end() :]}"
        for asset, word in words.items()
        for file in files
        if asset in file.name
        for place in word.finditer(file.stem)
    )
    if not patterns:
        raise UserError(
            f"no table in {folder} has a tank's name in its own; name the files as the readings name the"
            f" tanks, which are: {listed(assets)}"
        )
    in_a_word = {pattern: bool(re.search(r"\w\{asset\}\w", pattern)) for pattern in patterns}
    return min(patterns, key=lambda pattern: (-patterns[pattern], in_a_word[pattern], len(pattern)))


def _stated(files: Sequence[Path], settings: TableSettings) -> dict[str, str]:
    """By the headings of the first that can be read."""
    for file in files:
        with suppress(UserError):
            return CapacitySheet(file, None, settings).stated()
    return {}


def _faults(settings: TableSettings, assets: Sequence[str]) -> Iterator[tuple[str, UserError]]:
    for asset in assets:
        try:
            # The gauge's height is not known yet, and any will do to try a table of ullages.
            read_capacity_table(settings, asset, LONGEST)
        except UserError as error:
            yield asset, error
