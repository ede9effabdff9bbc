"""Find the inventory's roles: each needs a field whose name, unit and values all fit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from connectors.formats.names import fold, listed
from monitor.arrays import Floats
from monitor.config.units import QUANTITY_OF, to_metric
from monitor.ingest.proposal.behaviour import Profile
from monitor.ingest.proposal.cues import PERCENT, likely_unit, mentions, says_only, without_unit
from monitor.ingest.proposal.role_cues import (
    CLOSED,
    CUES,
    DENSITY,
    INWARD,
    LEVEL,
    NO_VALVE,
    OUTWARD,
    POSITIONS,
    SECOND_BEST,
    STANDARD,
    TEMPERATURE,
    ULLAGE,
    Cues,
)
from monitor.ingest.values import SWITCH_WORDS

_USUAL_RATES = ("m3/h", "L/min", "L/s", "L/h", "m3/min", "m3/d", "bbl/h", "bbl/d", "US_gal/min", "US_gal/h")
_CUSTOMARY = ("ft", "in", "degF", "bbl", "US_gal", "lb", "API")
# In m. Taller tanks are rare, so a larger number without a unit is in percent, inches or centimetres.
_TALL = 30
# The largest tanks have about 10,000 m².
_LARGEST_AREA = 12_000


@dataclass(frozen=True)
class Holder:
    """The field that has a role."""

    field: Profile
    # As the file writes it; empty if it gives none.
    stated: str
    unit: str | None
    # What the unit was judged by, if the file gives none.
    guessed: str = ""

    def metric(self, value: float) -> float:
        return to_metric(value, self.unit or "m")


@dataclass
class Roles:
    holders: dict[str, Holder] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    @property
    def is_standard_volume(self) -> bool:
        return "volume" in self.holders and mentions(self.holders["volume"].field.name, STANDARD)

    def stock_steps(self) -> Floats | None:
        """They are positive while the tank fills."""
        for role, sign in (("volume", 1), ("level", 1), ("mass", 1), ("ullage", -1)):
            if role in self.holders:
                return sign * self.holders[role].field.steps
        return None


def _agreement(steps: Floats, others: Floats) -> float:
    """From -1 to 1, by direction alone so that no wild value decides. NaN if they never move together."""
    both = np.sign(np.nan_to_num(steps * others))
    return float(both.sum() / np.count_nonzero(both)) if np.count_nonzero(both) >= 5 else np.nan


def says_closed(one: Profile) -> bool:
    """As in `inlet_closed`, which is true while nothing flows."""
    named = mentions(one.name, CLOSED) and not mentions(one.name, "open* auf offen not nicht")
    return named and set(POSITIONS).isdisjoint(map(fold, one.words))


def _values_agree(role: str, one: Profile, roles: Roles) -> bool:
    stock, known = roles.stock_steps(), one.values[np.isfinite(one.values)]
    if role in ("level", "mass") and stock is not None:
        # At rest a level follows the temperature and a mass does not, so only the larger steps count.
        large = np.where(np.abs(stock) >= np.nanquantile(np.abs(np.append(stock, 0)), 0.9), stock, 0)
        return not _agreement(one.steps, large) < -0.5
    if role == "ullage":
        # Beside a volume it is the room that is left, and beside a level it is not needed.
        return not roles.holders.keys() & {"level", "volume"}
    if role == "water":
        level = roles.holders.get("level") or roles.holders.get("ullage")
        return level is not None and len(known) > 0 and not one.words
    if not role.startswith(("inlet", "outlet", "received", "shipped")):
        return True
    if role.endswith("_rate"):
        # A line has a total or a rate, and the total is the better.
        if role.removesuffix("_rate") in roles.holders:
            return False
        flowing = one.open_in_step
    elif role in ("inlet", "outlet"):
        if len(set(known.tolist())) + len(one.words) > 2 or (len(set(known.tolist())) > 1 and known.all()):
            return False
        flowing, shut = (
            (one.off_in_step, one.open_in_step) if says_closed(one) else (one.open_in_step, one.off_in_step)
        )
        if not shut.any():
            # It may as well be the wrong way round, and would excuse every loss.
            return False
    else:
        if (one.steps < 0).sum() > max(1, 0.02 * (one.steps > 0).sum()):
            return False
        flowing = one.steps > 0
    if stock is None or np.isfinite(stock[flowing]).sum() < 2 or flowing.all():
        # It has hardly moved, so its name alone must be plain.
        plain = "inlet* outlet* zulauf* ablauf* *进* *出*" if role in ("inlet", "outlet") else "recei* ship*"
        return mentions(one.name, plain) and not mentions(one.name, "flow*") and not role.endswith("_rate")
    rise = np.nanmean(stock[flowing]) - np.nansum(stock[~flowing]) / (~flowing).sum()
    # Two standard errors, so that chance does not bear a name out.
    least = 2 * np.nanstd(stock) / np.sqrt(flowing.sum())
    return bool((rise if role.startswith(("inlet", "received")) else -rise) > least)


def _unstated_unit(role: str, one: Profile, roles: Roles, customary: bool) -> tuple[str | None, str]:
    """With the reason, unless it is the inventory's own."""
    quantity, size = CUES[role].quantity, "the size of the values"
    like = roles.holders.get({"length": "level", "volume": "volume"}.get(quantity, "temperature"))
    if role in ("water", "received", "shipped") and like:
        return like.unit, f"that of {like.field.name}" if like.unit not in (None, "m", "m3") else ""
    if quantity == "density" and mentions(one.name, "api gravity sg"):
        return "API" if one.typical > 3 else "RD", size
    if quantity in ("length", "density") and one.typical > 400:
        return "mm" if quantity == "length" else "kg/m3", size
    if customary and quantity in ("length", "volume", "temperature"):
        return {"length": "in", "volume": "US_gal", "temperature": "degF"}[quantity], "the other columns"
    return None, ""


def _unit_of_rate(one: Profile, roles: Roles) -> str | None:
    """The usual unit in which a steady flow makes the steps of the volume, if there is one."""
    if not (volume := roles.holders.get("volume")) or (volume.stated and not volume.unit):
        return None
    steady = (one.steady_amounts > 0) & np.isfinite(volume.field.steps)
    if steady.sum() < 5:
        return None
    factor = volume.metric(float(np.median(np.abs(volume.field.steps[steady]) / one.steady_amounts[steady])))
    return next((unit for unit in _USUAL_RATES if abs(factor / to_metric(1.0, unit) - 1) < 0.1), None)


def _holder(role: str, cues: Cues, one: Profile, stated: str, roles: Roles, customary: bool) -> Holder | None:
    """None when the unit or the values cannot be this role's."""
    unit, guessed = likely_unit(stated) if cues.quantity else None, ""
    if unit == "in" and cues.quantity == "volume" and without_unit(one.name) == one.name:
        unit, stated = None, ""  # as in `total_in`
    if (
        unit
        and QUANTITY_OF[unit] != cues.quantity
        and (QUANTITY_OF[unit], cues.quantity) != ("mass flow", "flow")
    ):
        return None
    if cues.quantity and stated.lower() in PERCENT:
        return None
    if cues.quantity == "flow":
        # An amount for each reading would agree as well as a rate does.
        unnamed = not unit and not mentions(one.name, "*flow* rate *fluss*")
        if unnamed or (unit and QUANTITY_OF[unit] == "mass flow" and "density" not in roles.holders):
            return None
        if not stated and (unit := _unit_of_rate(one, roles)):
            guessed = "the steps of the volume"
    elif cues.quantity and not stated:
        unit, guessed = _unstated_unit(role, one, roles, customary)
    holder = Holder(one, stated, unit, guessed)
    high = _TALL if cues.quantity == "length" and not unit else cues.high
    if role == "ambient" and not (mentions(one.name, f"{TEMPERATURE} ambient* airtemp") or (stated and unit)):
        return None
    fits = cues.low <= holder.metric(one.typical) <= high
    return holder if fits and _values_agree(role, one, roles) else None


def _is_customary(fields: Sequence[Profile], units: Mapping[str, str]) -> bool:
    """Whether the file is in US units. A tank gauge's console states none: it has inches or millimetres."""
    stated = {likely_unit(unit) for unit in units.values()} - {None}
    if stated:
        return all(str(unit).partition("/")[0] in _CUSTOMARY for unit in stated)
    heights = [one.typical for one in fields if says_only(one.name, "height fuel product")]
    return any(mentions(one.name, "tc ullage") for one in fields) and any(10 < h < 150 for h in heights)


def _choose(role: str, cues: Cues, fields: Sequence[Profile], units: Mapping[str, str], roles: Roles) -> None:
    taken = {holder.field.name for holder in roles.holders.values()}
    named = [
        one
        for one in fields
        if one.name not in taken
        and one.behaviour in cues.behaviours
        and cues.fit(name := without_unit(one.name), units[one.name])
        and (role != "density_slope" or mentions(name, DENSITY))
    ]
    customary = _is_customary(fields, units)
    fitting = [
        found for one in named if (found := _holder(role, cues, one, units[one.name], roles, customary))
    ]
    fitting = [one for one in fitting if cues.rather and mentions(one.field.name, cues.rather)] or fitting
    if len(fitting) > 1:
        roles.doubts.append(f"Unsure which is the {role}: {listed(one.field.name for one in fitting)}.")
    elif not fitting:
        if named and role in ("level", "volume", "density"):
            roles.doubts.append(
                f"Unsure: {listed(one.name for one in named)} may be the {role}, but the unit or the"
                " values do not fit. If so, give it a `unit` or `scale` under `fields`, or under `assets`"
                " where tanks differ."
            )
    elif (words := fitting[0].field.words) and SWITCH_WORDS.keys().isdisjoint(map(fold, words)):
        roles.doubts.append(
            f"Unsure: {fitting[0].field.name} may be the {role}. To use it, give it `states` under `fields`:"
            f" 1 for open and 0 for closed. Its words are {listed(words)}."
        )
    else:
        roles.holders[role] = fitting[0]


def _in_litres(roles: Roles) -> None:
    """A volume without a unit, which as m³ would make the tank wider than any, or a pancake."""
    volume, level = roles.holders.get("volume"), roles.holders.get("level")
    if volume and level and not volume.stated and not volume.unit and level.field.typical > 0:
        height = level.metric(level.field.highest)
        if volume.field.typical / level.metric(level.field.typical) > min(_LARGEST_AREA, 300 * height**2):
            roles.holders["volume"] = replace(volume, unit="L", guessed="its size beside the level")


def find_roles(fields: Sequence[Profile], units: Mapping[str, str]) -> Roles:
    """`units` has each field's, as the file writes it."""
    roles = Roles()
    for role, cues in CUES.items():
        doubts = len(roles.doubts)
        _choose(role, cues, fields, units, roles)
        if role in SECOND_BEST and roles.stock_steps() is None and len(roles.doubts) == doubts:
            others = [one for one in fields if mentions(one.name, f"{LEVEL} {ULLAGE}")]
            # Beside another level, that of the water is the free water's.
            if role == "volume" or len(others) == 1:
                _choose(role, SECOND_BEST[role], fields, units, roles)
        if role == "level":
            _in_litres(roles)
    taken = {holder.field.name for holder in roles.holders.values()}
    for role, words in (("inlet", INWARD), ("outlet", OUTWARD)):
        states = [one.name for one in fields if one.behaviour == "state" and one.name not in taken]
        named = [
            name for name in states if mentions(without_unit(name), words) and not mentions(name, NO_VALVE)
        ]
        if named and role not in roles.holders and not any(f"the {role}" in one for one in roles.doubts):
            roles.doubts.append(
                f"Unsure: {listed(named)} may be the {role}, but the stock does not bear that out. If it is,"
                " add it, and see that it gives 1 for open and 0 for closed."
            )
    return roles
