"""Propose the inventory: a role needs a field whose name, behaviour and size all fit it."""

import math
import re
from dataclasses import dataclass

import numpy as np

from connectors.formats.names import fold, listed
from monitor.config.inventory_rules import combination_problem
from monitor.config.units import UNITS, unit_named
from monitor.ingest.proposal.behaviour import Profile
from monitor.ingest.proposal.draft import Section, mentions
from monitor.ingest.values import SWITCH_WORDS

_LIVE = ("measurement", "setting")
_COEFFICIENT = "coef* koeff* slope 系数*"
_DENSITY = "dens* dichte* rho dy 密度*"
_IN, _OUT = (
    "in inlet* recei* inflow fill* zulauf* entrée entrada 进*",
    "out outlet* ship* outflow deliver* dispatch* ablauf* sortie salida 出*",
)
_NOT_STOCK = "flow* rate setpoint sp limit alarm max min"
_LIKELY_UNITS = {"c": "degC", "f": "degF", "gal": "US_gal", "gallons": "US_gal"}


@dataclass(frozen=True)
class _RoleCues:
    words: str
    behaviours: tuple[str, ...]
    units: str = ""
    # The typical value lies between these, in the inventory's own unit.
    low: float = -float("inf")
    high: float = float("inf")
    # The unit to suspect when the values are a thousand times too large.
    thousandth: str | None = None


# In order: a field takes the first role that it fits. The two-letter words are ISA 5.1 instrument codes.
_ROLES = {
    "inlet": _RoleCues(_IN, ("state",)),
    "outlet": _RoleCues(_OUT, ("state",)),
    "received": _RoleCues(_IN, ("total", "setting"), "m3 L bbl US_gal"),
    "shipped": _RoleCues(_OUT, ("total", "setting"), "m3 L bbl US_gal"),
    "expansion": _RoleCues("expansion* alpha ausdehnung*", _LIVE, "", 1e-5, 0.02),
    "density_slope": _RoleCues(_COEFFICIENT, _LIVE, "", 1e-5, 0.02),
    "density": _RoleCues(_DENSITY, _LIVE, "t/m3 kg/m3", 0.3, 3, "kg/m3"),
    "temperature": _RoleCues("temp* ti tt 温度*", _LIVE, "degC degF K", -200, 400),
    "level": _RoleCues("level* lvl li lt füllstand* niveau nivel 液位*", _LIVE, "m cm mm ft in", 0, 60, "mm"),
    "volume": _RoleCues("volum* vol 体积*", _LIVE, "m3 L bbl US_gal", 0),
    "mass": _RoleCues("mass masse weight wi wt wy 质量*", _LIVE, "t kg lb", 0),
}


def _stated_unit(name: str, units: dict[str, str]) -> str:
    """From the file's units, or from brackets in the name, as in `level (mm)`."""
    brackets = re.findall(r"[(\[（]([^()\[\]]+)[)\]）]", name)
    return units.get(name, "").strip("()[]- ") or next(filter(unit_named, brackets), "".join(brackets[-1:]))


def _written_unit(name: str, units: dict[str, str]) -> str:
    """The stated unit, or else the name's last word, as in `level_mm`."""
    text = _stated_unit(name, units) or re.split(r"[_ ,]", name)[-1]
    return unit_named(_LIKELY_UNITS.get(text.lower(), text)) or text


def _unit_that_fits(field: Profile, role: _RoleCues, written: str) -> tuple[str | None, bool] | None:
    """The unit and whether it is a guess; None when the values cannot be this role's."""
    if role.units and (
        written in ("%", "pct", "percent") or (written in UNITS and written not in role.units.split())
    ):
        return None
    known = written if written in role.units.split() else None
    for unit in [known] if known or not role.thousandth else [None, role.thousandth]:
        add, multiply, divide = UNITS[unit or "m"]
        # Between the two lie percent and centimetres, which the values alone cannot tell apart.
        if role.low <= (field.typical + add) * multiply / divide <= role.high and (
            unit == known or field.typical > 400
        ):
            return unit, unit != known
    return None


def _dead_reading(field: Profile) -> float | None:
    """A highest value that is a full 16-bit register or a row of nines, well above all the others."""
    *others, top = np.unique(field.values[np.isfinite(field.values)])[-2:].tolist()
    full_scale = re.fullmatch(r"(32767|65535|9999+)0*", f"{top:f}".replace(".", ""))
    return top if full_scale and others and others[0] < 0.8 * top else None


def _field_settings(
    name: str, field: Profile, unit: str | None, *, guessed: bool, stated: str
) -> tuple[dict[str, object], str]:
    """What the field in this role needs under `fields`, and what is unsure about it."""
    keys: dict[str, object] = {"unit": unit} if unit and UNITS[unit] != UNITS["m"] else {}
    doubts = []
    if guessed:
        doubts.append("Unsure: the unit is judged by the size of the values.")
    elif unit == "US_gal" and not unit_named(stated):
        doubts.append("Unsure: taken for US gallons; for imperial ones, add scale: 1.20095.")
    elif stated and not unit and _ROLES[name].units:
        keys["scale"] = 1
        doubts.append(f"Unsure: {stated} is not a known unit. Write the factor to m, m³, t, t/m³ or °C.")
    if name == "level" and (dead := _dead_reading(field)):
        _, multiply, divide = UNITS[unit or "m"]
        keys["range"] = [-1, math.floor(0.95 * dead * multiply / divide)]
        doubts.append(f"Unsure: {dead:g} looks like a dead gauge. Write the tank's height as the top.")
    return keys, " ".join(doubts)


def _candidates(name: str, role: _RoleCues, fields: list[Profile]) -> list[Profile]:
    found = [
        field for field in fields if field.behaviour in role.behaviours and mentions(field.name, role.words)
    ]
    if name in ("level", "volume", "mass", "temperature"):
        return [
            field for field in found if not mentions(field.name, f"{_NOT_STOCK} ambient air {_COEFFICIENT}")
        ]
    if name in ("received", "shipped"):
        return [
            field
            for field in found
            if field.behaviour == "total" or mentions(field.name, "recei* ship* total")
        ]
    return [field for field in found if name != "density_slope" or mentions(field.name, _DENSITY)]


def propose_inventory(fields: list[Profile], units: dict[str, str], settings: Section) -> Section:
    """Units that the roles need are added to `settings`, the `fields` section."""
    inventory, conversions = Section(), Section()
    for name, role in _ROLES.items():
        free = [field for field in fields if field.name not in inventory.keys.values()]
        fitting = [
            (field, *found)
            for field in _candidates(name, role, free)
            if (found := _unit_that_fits(field, role, _written_unit(field.name, units)))
        ]
        if len(fitting) > 1:
            inventory.remarks.append(
                f"Unsure which is the {name}: {listed(field.name for field, *_ in fitting)}."
            )
        elif fitting:
            field, unit, guessed = fitting[0]
            if field.words and SWITCH_WORDS.keys().isdisjoint(map(fold, field.words)):
                inventory.remarks.append(
                    f"Unsure: {field.name} may be the {name}. To use it, give it `states` under `fields`:"
                    f" 1 for open and 0 for closed. Its words are {listed(field.words)}."
                )
                continue
            inventory.put(name, field.name)
            stated = _stated_unit(field.name, units)
            keys, doubts = _field_settings(name, field, unit, guessed=guessed, stated=stated)
            if keys:
                conversions.put(field.name, keys, doubts)
    if "density" not in inventory.keys or "expansion" in inventory.keys:
        inventory.keys.pop("density_slope", None)
    if combination_problem(inventory.keys):
        partial = ", ".join(f"{role}: {field}" for role, field in inventory.keys.items())
        remark = (
            "No stock balance: a tank needs a volume, a mass and density, or a level or ullage with its"
            " capacity table, shape or area."
        )
        return Section(remarks=[remark + f" Found were {{{partial}}}." * bool(partial), *inventory.remarks])
    inventory.remarks.insert(
        0, "Unsure: the roles come from the fields' names. Values must be in m, m³, t, t/m³ and °C."
    )
    for name, keys in conversions.keys.items():
        settings.put(name, settings.keys.get(name, {}) | keys, conversions.comments.get(name, ""))
    return inventory
