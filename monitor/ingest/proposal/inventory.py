"""Propose the `inventory`, and what its fields need: a unit and a range."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from connectors.errors import UserError
from monitor.config.inventory_rules import ROLES, combination_problem
from monitor.config.tank import LONGEST
from monitor.config.units import unit_named
from monitor.ingest.proposal.behaviour import Profile
from monitor.ingest.proposal.capacity import propose_table
from monitor.ingest.proposal.cues import mentions
from monitor.ingest.proposal.draft import Section, inline
from monitor.ingest.proposal.role_cues import POSITIONS
from monitor.ingest.proposal.roles import Holder, Roles, says_closed
from monitor.ingest.values import SWITCH_WORDS

# In m. A history need not show a full tank, so a range must hold the tallest: about 25 m for oil, 50 for LNG.
_TALLEST, _TALLEST_FOR_OIL = 60, 30
# In °C: from a Siberian winter to hot bitumen.
_COLDEST, _HOTTEST = -70, 300
_OWN_UNITS = (None, "m", "m3", "t", "t/m3", "degC")
# Units that a config has no name for.
_SCALES = {"hl": 0.1, "dm": 0.1, "dm3": 0.001}
_ROLES_GUESSED = (
    "Unsure: the roles come from the fields' names and values. Without a `unit`, values must be"
    " in m, m³, t, t/m³ and °C."
)
_SHOWN_AS_GIVEN = ("ft", "in", "bbl", "US_gal", "L", "lb", "degF")
_DISPLAYED = {
    "level": "level",
    "ullage": "level",
    "volume": "volume",
    "mass": "mass",
    "temperature": "temperature",
}


def _range(role: str, holder: Holder) -> list[int] | None:
    """Wide enough for whatever the tank may do later: outside it, a reading is not believed."""
    lowest, highest = holder.metric(holder.field.lowest), holder.metric(holder.field.highest)
    if role in ("temperature", "ambient"):
        cold = _COLDEST if lowest > _COLDEST + 30 else -273
        return [cold, max(_HOTTEST, math.ceil(highest) + 100)] if role == "temperature" else None
    if role not in ("level", "ullage"):
        return None
    # Without a unit, the numbers may yet be feet or percent.
    top = max(_TALLEST, math.ceil(2 * highest)) if holder.unit else LONGEST
    codes = [math.ceil(holder.metric(code)) - 1 for code in holder.field.codes]
    top = min([top, *(code for code in codes if code >= max(_TALLEST_FOR_OIL, 1.5 * highest))])
    return [min(-1, math.floor(2 * lowest)), top]


def _describe(role: str, holder: Holder, settings: Section) -> None:
    name, unit = holder.field.name, holder.unit
    if unit not in _OWN_UNITS:
        settings.add(name, {"unit": unit})
    if holder.guessed:
        settings.add(name, {"unit": unit}, f"Unsure: the unit is judged by {holder.guessed}.")
    elif unit == "US_gal" and not unit_named(holder.stated):
        settings.add(name, {}, "Unsure: taken for US gallons; for imperial ones, add scale: 1.20095.")
    elif not unit and holder.stated.lower() in _SCALES:
        settings.add(name, {"scale": _SCALES[holder.stated.lower()]}, f"From {holder.stated}.")
    elif " or " in holder.stated:
        doubt = f"Unsure: the file gives {holder.stated}. Write each tank's `unit` or `scale` under `assets`."
        settings.add(name, {"scale": 1}, doubt)
        return
    elif holder.stated and not unit and role in (*_DISPLAYED, "water", "density", "received", "shipped"):
        doubt = f"Unsure: {holder.stated} is not a known unit. Write the factor to m, m³, t, t/m³ or °C."
        settings.add(name, {"scale": 1}, doubt)
        return
    elif role.endswith("_rate") and not unit:
        settings.add(name, {"unit": "m3/h"}, "Unsure: write this rate's unit, such as L/min or bbl/h.")
    if limits := _range(role, holder):
        advice = (
            "The range fits any tank. For the console's fill bar, write the tank's height in m as its top."
        )
        settings.add(name, {"range": limits}, advice * (role != "temperature"))


def turn_valves(roles: Roles, texts: set[str], settings: Section) -> None:
    """For a flag that is set while its valve is closed. `texts` has the file's words for true and false."""
    for role in ("inlet", "outlet"):
        if role in roles.holders and says_closed(one := roles.holders[role].field):
            words = {"true", "false", *texts, *(("yes", "no", "on", "off") if one.words else ())}
            turned = {word: 1 - int(SWITCH_WORDS[word]) for word in sorted(words - set(POSITIONS))}
            comment = "Unsure: by its name, it is set while the valve is closed."
            settings.add(one.name, {"states": {0: 1, 1: 0, **turned}}, comment)


def mark_codes(fields: Sequence[Profile], roles: Roles, settings: Section) -> None:
    """A dead gauge's value that no range catches would pass for a reading."""
    holders = {holder.field.name: holder for holder in roles.holders.values()}
    for one in fields:
        low, high = settings.keys.get(one.name, {}).get("range", (-math.inf, math.inf))
        codes = [
            c for c in one.codes if one.name not in holders or low <= holders[one.name].metric(c) <= high
        ]
        if codes:
            doubt = f"Unsure: {' and '.join(f'{code:g}' for code in codes)} looks like a dead gauge."
            settings.add(one.name, {"missing": [int(c) if c.is_integer() else c for c in codes]}, doubt)


def _reference(roles: Roles) -> str | None:
    if density := roles.holders.get("density"):
        if density.unit in ("API", "RD") or mentions(density.field.name, "60"):
            return "60 degF"
        return "15 degC" if mentions(density.field.name, "15") else None
    return None


def _questions(keys: Mapping[str, str]) -> list[str]:
    questions = ["Unsure: if each rate is the mean since the reading before, add `rates: mean`."]
    questions *= any(role.endswith("_rate") for role in keys)
    if "temperature" not in keys or keys.keys() & {"expansion", "density_slope"}:
        return questions
    density = "" if "density" in keys else " and its `density` in t/m³"
    reference = "" if "reference" in keys else " Set `reference` if standard volumes are not at 20 degC."
    return [
        *questions,
        f"Unsure: what is the product? Add `liquid: refined` (or crude, or lubricating){density}, or for a"
        f" chemical its `expansion` per °C.{reference}",
    ]


def _gauge_unit(roles: Roles) -> str:
    return (roles.holders.get("level") or roles.holders["ullage"]).unit or "m"


def _with_tables(keys: dict[str, str], roles: Roles, folder: Path, assets: Sequence[str]) -> Section:
    if not keys.keys() & {"level", "ullage"}:
        raise UserError(
            "no column is known for a level; put Level and its unit in its heading, or leave out --tables"
        )
    table = propose_table(folder, assets, _gauge_unit(roles))
    replaced = ("volume", "ullage") if "level" in keys else ("volume",)
    keys = {role: name for role, name in keys.items() if role not in replaced}
    inventory = Section({**keys}, remarks=[_ROLES_GUESSED, *_questions(keys), *roles.doubts])
    inventory.put("table", table.keys, " ".join(table.remarks))
    if "ullage" in keys or "index" in table.keys:
        doubt = "Unsure: write the height in m from the datum plate up to where the ullage is measured."
        inventory.put("gauge_height", None, doubt)
    return inventory


def _waiting_for_table(keys: dict[str, str], roles: Roles, settings: Section) -> Section:
    """A level alone makes no balance, so the section is written out as a comment."""
    table = {"path": "tables/{asset}.csv", "level_unit": _gauge_unit(roles), "volume_unit": "m3"}
    lines = [f"  {role}: {inline(name)}" for role, name in keys.items()]
    if "ullage" in keys:
        lines.append("  gauge_height:    # in m, from the datum plate up to where the ullage is measured")
    lines.append(f"  table: {inline(table)}")
    remarks = [
        "Unsure: how much does a tank hold at each level? NO LOSS IS FOUND until you take the # off the lines"
        " below, and give each tank's capacity table. In place of `table`, write `area` in m², or"
        " `shape: {type: upright, diameter: 20, height: 15}`. What differs by tank goes under `assets`."
        " Or run `init` again with `--tables FOLDER`.",
        *_questions(keys),
    ]
    for role in ("received", "shipped"):
        if role in keys and (own := settings.keys.get(keys[role])):
            remarks.append(f"Then add to `fields`: {inline({keys[role]: own})[1:-1]}")
    return Section(remarks=remarks + roles.doubts, example=["inventory:", *lines])


def propose_inventory(roles: Roles, settings: Section, tables: Path | None, assets: Sequence[str]) -> Section:
    """What the roles' fields need is added to `settings`, the `fields` section."""
    keys = {role: roles.holders[role].field.name for role in ROLES if role in roles.holders}
    for role in keys:
        _describe(role, roles.holders[role], settings)
    if "density" not in keys or "expansion" in keys:
        keys.pop("density_slope", None)
    if reference := _reference(roles):
        keys["reference"] = reference
    if tables:
        return _with_tables(keys, roles, tables, assets)
    if roles.is_standard_volume:
        roles.doubts.append(f"Unsure: {keys['volume']} is taken to be corrected for temperature already.")
        keys = {role: name for role, name in keys.items() if role not in ("temperature", "ambient")}
    # A reported volume or mass is net of the water, and needs no ullage.
    reported = {role: name for role, name in keys.items() if role not in ("water", "ullage")}
    if not combination_problem(reported):
        return Section(reported, remarks=[_ROLES_GUESSED, *_questions(reported), *roles.doubts])
    if keys.keys() & {"level", "ullage"}:
        return _waiting_for_table(keys, roles, settings)
    remark = (
        "No stock balance: a tank needs a volume, a mass and density, or a level or ullage with its"
        " capacity table, shape or area."
    )
    return Section(remarks=[remark + f" Found were {inline(keys)}." * bool(keys), *roles.doubts])


def propose_units(roles: Roles) -> Section:
    """People are shown the units that their own export has. A gauge's millimetres say nothing of that."""
    units = Section()
    for role, key in _DISPLAYED.items():
        if role in roles.holders and (unit := roles.holders[role].unit) in _SHOWN_AS_GIVEN:
            units.put(key, unit)
    units.remarks += ["The units that people are shown."] * bool(units.keys)
    return units
