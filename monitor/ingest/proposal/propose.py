"""From a file of readings to a commented config."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from connectors.errors import UserError
from connectors.formats.names import listed
from connectors.layout import ReadingsSettings
from monitor.config.inventory_rules import GAUGES
from monitor.config.sections import MAX_FIELDS, MAX_INSTANCES
from monitor.config.site import Site
from monitor.config.units import QUANTITY_OF, inches_in, unit_named
from monitor.ingest.assembling.slots import Assembler
from monitor.ingest.cleaning import Cleaner
from monitor.ingest.proposal.behaviour import Profile, moving_together, profiles
from monitor.ingest.proposal.cues import likely_unit, mentions, unit_in
from monitor.ingest.proposal.draft import Section, inline, render
from monitor.ingest.proposal.excerpt import Excerpt, StatedUnit, stated_units
from monitor.ingest.proposal.inventory import mark_codes, propose_inventory, propose_units, turn_valves
from monitor.ingest.proposal.layout import excerpt_of
from monitor.ingest.proposal.paperwork import propose_movements
from monitor.ingest.proposal.role_cues import GAUGE, QUANTITIES, STOCK
from monitor.ingest.proposal.roles import Roles, find_roles
from monitor.ingest.proposal.spacing import propose_spacing, propose_warmup
from monitor.ingest.readings import Readings
from monitor.ingest.repeats import distinct
from monitor.ingest.samples import readings_of
from monitor.ingest.tags import TagMap
from monitor.ingest.tally import ProblemTally
from monitor.ingest.values import SWITCH_WORDS

_LEFT_OUT = {
    "total": "they only count up",
    "label": "their names suggest labels, not readings (unsure)",
    "caption": "they always hold the same text",
    "text": "they hold free text",
    "empty": "they hold no values",
}
_GAUGED = ("level", "ullage", "volume", "mass", "water", "temperature", "ambient")
_METRIC = {"length": "m", "volume": "m3", "mass": "t", "temperature": "degC", "density": "t/m3"}
_METRIC |= {"flow": "m3/h", "mass flow": "t/h"}
# By field, then by asset: the units that the file gives.
_Units = dict[str, dict[str, set[str]]]
_NUMBER_AND_UNIT = r"^\s*([-+]?[\d.]+)\s*([^\d\s.,:/-].{0,8})$"


def propose(
    path: Path, given: dict[str, Any], tables: Path | None = None, tickets: Path | None = None
) -> str:
    """`given` holds the keys of `readings` that the user has settled."""
    try:
        ReadingsSettings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise UserError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}") from None
    excerpt = excerpt_of(path, given)
    excerpt.readings.remarks.insert(
        0, f'Proposed from {excerpt.table.height:,} rows of {path.name}. Check what is marked "Unsure".'
    )
    settings = Section()
    names = _field_names(path, excerpt, settings)
    site = _trial_site(excerpt, names, settings)
    in_cells = _by_field(_strip_units(excerpt), site)
    stated = _by_field([StatedUnit(tag, unit_in(tag)) for tag in excerpt.tags], site)
    stated |= _by_field(excerpt.units, site) | in_cells
    differing = {name: own for name, found in stated.items() if (own := _unit_of_each(found))}
    _settle_tags(excerpt, names, settings)
    readings = _readings(path, excerpt, _trial_site(excerpt, names, settings, _own_units(differing, names)))
    fields = profiles(names, readings)
    units = {name: unit_in(name) for name in names} | {name: _either(own) for name, own in stated.items()}
    units |= {name: _METRIC[QUANTITY_OF[min(own.values())]] for name, own in differing.items()}
    roles = find_roles(fields, units)
    inventory = propose_inventory(roles, settings, tables, sorted(set(readings.assets)))
    if tickets and not inventory.keys:
        raise UserError(
            "tickets need a tank's stock, which is unknown; add --tables, or leave out --movements"
        )
    turn_valves(roles, _switch_words(excerpt.table), settings)
    mark_codes(fields, roles, settings)
    for name in (name for name in in_cells if name not in differing):
        # A cell such as `12.3 m` is a number only to a field that has its unit.
        unit = unit_named(units[name])
        settings.add(name, {"unit": unit} if unit else {"type": "number"})
    balanced = {name for name in names if name in inventory.keys.values()}
    if tables:
        # Outside the balance, a second figure for the stock would find every transfer strange.
        spare = {roles.holders[role].field.name for role in GAUGES if role in roles.holders} - balanced
        fields = [one for one in fields if one.name not in spare]
        inventory.remarks += [f"Left out, as the tables give the volume: {listed(spare)}."] * bool(spare)
    instances = _instances(_as_gauged(fields, roles), balanced)
    if not instances.keys:
        raise UserError(f"{path} has no column of measurements or states. {' '.join(instances.remarks)}")
    watched = {name for instance in instances.keys.values() for name in instance["fields"]}
    used = [name for name in names if name in watched or name in balanced]
    settings.keys = {name: keys for name, keys in settings.keys.items() if name in used}
    _settle_tags(excerpt, used, settings)
    return render(
        {
            "readings": excerpt.readings,
            "instances": instances,
            "fields": settings,
            "assets": _own_units(differing, used),
            "inventory": inventory,
            "movements": propose_movements(tickets, excerpt.layout) if tickets else Section(),
            "units": propose_units(roles),
            "model": propose_warmup(readings, excerpt.layout, excerpt.share),
            "sources": _sources(path, tickets, excerpt.readings.keys.get("every", "2h")),
        }
    )


def _sources(path: Path, tickets: Path | None, every: str) -> Section:
    sources = [{"type": "file", "path": str(path), "every": every}]
    if tickets:
        sources.append({"name": "tickets", **sources[0], "path": str(tickets), "carries": "movements"})
    return Section(
        remarks=["For `tankwatch run`, add a source, such as:"], example=[f"sources: {inline(sources)}"]
    )


def _trial_site(excerpt: Excerpt, names: list[str], settings: Section, assets: Section | None = None) -> Site:
    everything = {"all": {"kind": "measurement", "fields": names}}
    return Site.model_validate(
        {
            "readings": excerpt.readings.keys,
            "instances": everything,
            "fields": settings.keys,
            "assets": assets.keys if assets else {},
        }
    )


def _settle_tags(excerpt: Excerpt, used: list[str], settings: Section) -> None:
    """A pattern may catch more than it was made from, as `{asset} Level` does `T1 Water Level`."""
    if not (grid := excerpt.grid):
        return
    keys = excerpt.readings.keys
    keys["tags"] = grid.tags
    if isinstance(grid.tags, dict):
        keys["tags"] = {
            pattern: name for pattern, name in grid.tags.items() if name.rpartition("/")[2] in used
        }
    site = _trial_site(excerpt, used, settings)
    meant = {tag: (asset, used.index(name)) for tag, (asset, name) in grid.places.items() if name in used}
    tags = TagMap(site, site.readings)
    if any(tags.find(tag) != meant.get(tag) for tag in excerpt.tags):
        keys["tags"] = {tag: f"{asset}/{used[at]}" for tag, (asset, at) in meant.items()}


def _as_gauged(fields: list[Profile], roles: Roles) -> list[Profile]:
    """A level that stood still in the file is no setting: it will move."""
    gauged = {holder.field.name for role, holder in roles.holders.items() if role in _GAUGED}
    return [replace(one, behaviour="measurement") if one.name in gauged else one for one in fields]


def _field_names(path: Path, excerpt: Excerpt, settings: Section) -> list[str]:
    if not excerpt.fields:
        raise UserError(f"{path} has no columns beside time and asset; check the separator and the header")
    if len(excerpt.fields) > MAX_FIELDS:
        raise UserError(
            f"{path} has {len(excerpt.fields):,} fields, and the limit is {MAX_FIELDS:,}; export fewer"
        )
    names = []
    for name in map(str.strip, excerpt.fields):
        if name in ("time", "asset", excerpt.layout.time, excerpt.layout.asset):
            settings.put(f"{name}_field", {"column": name})
            name = f"{name}_field"
        names.append(name)
    return names


def _feet(cells: pl.Series) -> pl.Series:
    """From feet and inches, as in `12-3-1/2`."""
    written = cells.filter(cells.str.contains(r"^\s*\d+\s*(-\d|['’′]|ft\s*\d)")).unique()
    feet = {text: str(inches / 12) for text in written if (inches := inches_in(text)) is not None}
    return cells.replace_strict(feet, default=None, return_dtype=pl.String)


def _strip_units(excerpt: Excerpt) -> list[StatedUnit]:
    """A dashboard writes `12.3 m`. Leave the numbers in the table, and give each column's or tag's unit."""
    layout, table, found = excerpt.layout, excerpt.table, []
    for name in [name for name in (layout.value or excerpt.tags) if table.schema.get(name) == pl.String]:
        number, unit = table[name].str.extract_groups(_NUMBER_AND_UNIT).struct.unnest()
        if mentions(name, f"{STOCK} {GAUGE}") and (feet := _feet(table[name])).count():
            number, unit = feet, feet.str.replace(".+", "ft")
        known = unit.is_in(
            [text for text in unit.drop_nulls().unique()[:100] if unit_named(text) or text == "%"]
        )
        known = known.fill_null(False)
        if known.sum() > 0.2 * table[name].count():
            tags = (
                table[layout.tag] if layout.tag in table.columns else pl.repeat(name, len(unit), eager=True)
            )
            found += stated_units(excerpt, tags, unit.clone().scatter((~known).arg_true(), None))
            excerpt.table = excerpt.table.with_columns(number.zip_with(known, table[name]).alias(name))
    return found


def _by_field(units: list[StatedUnit], site: Site) -> _Units:
    tags = TagMap(site, site.readings)
    found: _Units = defaultdict(lambda: defaultdict(set))
    for tag, text, asset in units:
        # The row below a header may describe a column instead: "Level (m)" gives a unit, and "Level" none.
        unit = unit_in(text) if mentions(text, QUANTITIES) and not unit_named(text) else text.strip("()[]- ")
        if unit and (place := tags.find(tag.strip())):
            found[site.field_names[place[1]]][place[0] or asset or ""].add(unit)
    return dict(found)


def _either(units: dict[str, set[str]]) -> str:
    """Where they disagree, the text names them all, and is no unit that is known."""
    spellings = {likely_unit(text) or text: text for own in units.values() for text in sorted(own)}
    return " or ".join(sorted(spellings.values()))


def _unit_of_each(units: dict[str, set[str]]) -> dict[str, str]:
    """By asset. Empty unless they differ, and each asset has one known unit of the same quantity."""
    known = {asset: likely_unit(_either({asset: own})) or "" for asset, own in units.items()}
    quantities = {QUANTITY_OF.get(unit) for unit in known.values()}
    differ = len(set(known.values())) > 1 and len(quantities) == 1
    return known if differ and "" not in (*known, *known.values()) else {}


def _own_units(differing: dict[str, dict[str, str]], names: list[str]) -> Section:
    assets = Section()
    for name in (name for name in names if name in differing):
        for asset, unit in differing[name].items():
            assets.keys.setdefault(asset, {"fields": {}})["fields"][name] = {"unit": unit}
    remark = "Unsure: the file's units differ by tank. Give its own to any tank that is not listed here."
    assets.remarks += [remark] * bool(assets.keys)
    return assets


def _switch_words(table: pl.DataFrame) -> set[str]:
    texts = (column.str.strip_chars().str.to_lowercase() for column in table.select(pl.col(pl.String)))
    return {word for column in texts for word in column.filter(column.is_in(list(SWITCH_WORDS))).unique()}


def _readings(path: Path, excerpt: Excerpt, site: Site) -> Readings:
    """The sample, read as `replay` would read it."""
    cleaned = Cleaner(site, site.readings).clean(excerpt.table)
    if cleaned.samples.is_empty():
        reason = next((f"{row.where}: {row.reason}" for row in cleaned.rejected), "no tag is of use")
        raise UserError(f"{path} holds no readings: {reason}")
    if site.readings.time:
        propose_spacing(cleaned.samples, excerpt.readings, carries=bool(site.readings.carry))
    tally = ProblemTally()
    tally.set_aside([*excerpt.unreadable, *cleaned.rejected])
    if not site.readings.tagged:
        repeats = cleaned.samples.height - cleaned.samples.n_unique(["time", "asset"])
        if repeats:
            found = distinct(cleaned.samples, len(site.field_names))
            tally.count_repeats(repeats, found.corrections)
    excerpt.readings.remarks += [f"Unsure: {line}." for line in tally.lines()]
    if (
        sum(row.reason.startswith(("no time", "no asset")) for row in cleaned.rejected)
        > excerpt.table.height / 3
    ):
        excerpt.readings.remarks.append(
            "Where a date or a tank is written once for several rows, fill it in on each."
        )
    if not site.readings.tagged:
        return readings_of(cleaned.samples, len(site.field_names))
    assembler = Assembler(site, excerpt.layout)
    early = assembler.take(cleaned.samples.sort("time", maintain_order=True), None)
    return Readings.join([early, assembler.flush(None)])


def _instances(fields: list[Profile], roles: set[str]) -> Section:
    instances = Section()
    for name, kind, comment in (
        ("states", "state", "Each takes only a few values, as a switch does."),
        (
            "settings",
            "setting",
            "These seldom or never change. Unsure: a gauge that stood still looks the same.",
        ),
    ):
        if names := [field.name for field in fields if field.behaviour == kind]:
            instances.put(name, {"kind": kind, "fields": names}, comment)
    groups = moving_together([field for field in fields if field.behaviour == "measurement"])
    groups[MAX_INSTANCES - 3 :] = filter(
        None, [[name for group in groups[MAX_INSTANCES - 3 :] for name in group]]
    )
    for number, group in enumerate(groups, 1):
        comment = "Unsure: grouped by how they move together. Regroup them by what they mean." * (number == 1)
        name, comment = (f"live_{number}", comment) if len(groups) > 1 else ("live", "")
        instances.put(name, {"kind": "measurement", "fields": group}, comment)
    for behaviour, reason in _LEFT_OUT.items():
        if names := [
            field.name for field in fields if field.behaviour == behaviour and field.name not in roles
        ]:
            instances.remarks.append(f"Left out, as {reason}: {listed(names)}.")
    return instances
