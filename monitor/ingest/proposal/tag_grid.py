"""Find the part of a set of tags that names the asset: with it taken out, the same few tags repeat."""

import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from monitor.config.units import QUANTITY_OF
from monitor.ingest.proposal.cues import likely_unit, mentions, says_only, unit_in, without_unit
from monitor.ingest.proposal.role_cues import QUANTITIES, STOCK
from monitor.ingest.proposal.sums import named_as_totals

_TOKEN = r"[^\s./\\_:;=\[\]\"{},-]+"
_TANK = "tank* tk t behälter cuve tanque silo vessel"
Span = tuple[int, int]


@dataclass(frozen=True)
class TagGrid:
    # For `readings.tags`.
    tags: str | dict[str, str]
    fields: list[str]
    assets: int
    # The share of all pairs of asset and field that have a tag.
    fill: float
    # The asset and field of each tag that has a place.
    places: dict[str, tuple[str, str]]

    @property
    def is_of_tanks(self) -> bool:
        """Unlike `level_1` and `level_2`, which may be two probes of one tank."""
        named = all(not asset.isdigit() for asset, _ in self.places.values())
        return (named or (self.fill == 1 and len(self.fields) > 1)) and any(
            mentions(field, STOCK) for field in self.fields
        )


def _finder(part: str, first: int, count: int) -> Callable[[str], Span | None]:
    def find(tag: str) -> Span | None:
        found = list(re.finditer(part, tag))[first : first + count]
        return (found[0].start(), found[-1].end()) if len(found) == count else None

    return find


def _before_quantity(tag: str) -> Span | None:
    """For names of any length, as in `North diesel level`."""
    tokens = list(re.finditer(_TOKEN, tag))
    at = next((at for at, token in enumerate(tokens) if mentions(token[0], QUANTITIES)), 0)
    return (tokens[0].start(), tokens[at - 1].end()) if at else None


def _finders() -> Iterator[Callable[[str], Span | None]]:
    for count in (1, 2):
        yield from (_finder(_TOKEN, first, count) for first in range(8))
    yield from (_finder(r"\d+", first, 1) for first in range(3))
    yield _before_quantity


def _named(templates: list[str]) -> tuple[str | dict[str, str], list[str]]:
    """One pattern where the tags all end in the field's name, or else a pattern for each field."""
    lead = re.sub(rf"(?<!\}}){_TOKEN}$", "", os.path.commonprefix(templates))  # noqa: RUF071
    if "{asset}" in lead and not lead.endswith("}") and all(len(tag) > len(lead) for tag in templates):
        return lead + "{field}", [template[len(lead) :] for template in templates]
    lead = lead.partition("{asset}")[0]
    names: list[str] = []
    for template in templates:
        name = "_".join(re.findall(_TOKEN, template[len(lead) :].replace("{asset}", " "))) or "value"
        names.append(f"{name}_{len(names)}" if name in names else name)
    return dict(zip(templates, names, strict=True)), names


def find_grid(tags: Sequence[str]) -> TagGrid | None:
    """A total has a place like any tank, since only its values can tell it from one."""
    best, best_merit = None, (0.0, 0.0, 0.0, False)
    for find in _finders():
        spans = {tag: span for tag in tags if (span := find(tag))}
        pairs = {tag: (tag[a:b], f"{tag[:a]}{{asset}}{tag[b:]}") for tag, (a, b) in spans.items()}
        counts = Counter(template for _, template in pairs.values())
        shared = [template for template, count in counts.items() if count > 1]
        members = {tag: pair for tag, pair in pairs.items() if counts[pair[1]] > 1}
        sums = set(named_as_totals(pl.Series([asset for asset, _ in pairs.values()], dtype=pl.String)))
        everyone = {asset for asset, _ in members.values()}
        # A total often lacks a number and some fields, which is nothing against the grid.
        assets = everyone - sums if len(everyone - sums) > 1 else everyone
        spare = sum(asset in sums and tag not in members for tag, (asset, _) in pairs.items())
        share = len(members) / max(len(tags) - spare, 1)
        if len(assets) < 2 or share < 0.6 or "{asset}" in shared:
            continue
        fill = sum(asset in assets for asset, _ in members.values()) / (len(assets) * len(shared))
        # A grid reads as well with its two sides swapped. Assets are numbered, and are not called level.
        numbered = sum(bool(re.search(r"\d", asset)) for asset in assets) / len(assets)
        measured = any(mentions(asset, QUANTITIES) and not re.search(r"\d", asset) for asset in assets)
        whole = all(mentions(asset, _TANK) for asset in assets)
        merit = (float(not measured), round(numbered), round(fill * len(members) / len(tags), 2), whole)
        if fill >= 0.6 and merit > best_merit:
            patterns, fields = _named(shared)
            places = {tag: (asset, fields[shared.index(own)]) for tag, (asset, own) in members.items()}
            grid = TagGrid(patterns, fields, len(everyone), fill, places)
            if (len(shared) > 1 and (share >= 0.8 or grid.is_of_tanks)) or (
                share >= 0.8 and grid.is_of_tanks and whole
            ):
                best, best_merit = grid, merit
    return best


def column_for_each_tank(tags: Sequence[str], units: Mapping[str, str]) -> TagGrid | None:
    """As in `Tank 1`, `Tank 2`, where only the unit or the row below says what is measured."""
    assets = {tag: without_unit(tag).strip() for tag in tags}
    said = {units.get(tag) or unit_in(tag) for tag in tags}
    if (
        len(tags) < 2
        or len(said) > 1
        or not all(says_only(name, rf"{_TANK} \d+ \w") for name in assets.values())
    ):
        return None
    text = said.pop()
    quantity = QUANTITY_OF.get(likely_unit(text.strip("()[] ")) or "", "").replace("length", "level")
    if not mentions(name := quantity or text, STOCK):
        return None
    places = {tag: (asset, name) for tag, asset in assets.items()}
    return TagGrid({tag: f"{asset}/{name}" for tag, asset in assets.items()}, [name], len(tags), 1, places)
