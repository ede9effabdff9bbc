"""Movements as people read them."""

import math
from collections.abc import Mapping
from typing import get_args

from connectors.words import counted
from monitor.config.display import DisplayUnit
from monitor.inventory.matching.movements import MovementState

STATE_NAMES = {state: state.replace("_", " ").capitalize() for state in get_args(MovementState)}
# In a column of each unit: about ten litres.
_DECIMALS = {"m3": 2, "bbl": 1}


def states_in_words(counts: Mapping[str, int]) -> str:
    listed = ", ".join(f"{count:,} {STATE_NAMES[state].lower()}" for state, count in counts.items() if count)
    return f"{counted(sum(counts.values()), 'movement')}: {listed}" if listed else "No movements"


def party_name(party: str | None) -> str:
    return "(several together)" if party is None else party or "(not named)"


def signed(value: float | None, unit: DisplayUnit | None = None, sign: str = "+") -> str:
    """For a column whose heading has the unit. Without a unit, it is a percentage."""
    if value is None or not math.isfinite(value):
        return "–"
    if unit is None:
        return f"{value:{sign}z.2f}%"
    return f"{unit.convert(value):{sign}z,.{_DECIMALS.get(unit.unit, 0)}f}"
