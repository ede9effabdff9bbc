"""Incidents, amounts and times as people read them."""

import math
from contextlib import suppress
from zoneinfo import ZoneInfo

from monitor.alerts.incident import Incident, Kind, Priority
from monitor.alerts.registry import KINDS, LOSSES
from monitor.clock import to_datetime
from monitor.config.display import DisplayUnit, UnitSettings
from monitor.config.site import Site

PRIORITIES: tuple[Priority, ...] = ("high", "medium", "low")
KIND_NAMES = {name: kind.title for name, kind in KINDS.items()}
UNKNOWN = "–"
_IN_M3 = ", m³"


def severity(incident: Incident) -> tuple[int, bool, bool, float, int]:
    """Sorts the worst first: by priority, then losses, then what is still open, then by size."""
    size = abs(incident.lost_m3 or 0)
    rank = PRIORITIES.index(incident.priority)
    return rank, incident.kind not in LOSSES, incident.cleared is not None, -size, -incident.raised


def suspect_of(kind: Kind, lost_m3: float | None) -> str:
    """The answer to "is it the product or the gauge?" A difference that went away was not the product."""
    return "Gauge or meter" if lost_m3 == 0 else KINDS[kind].suspect


def number(value: float | str | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and every whole one."""
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if value == 0 or not 1e-6 <= abs(value) < 1e12:
        return f"{value + 0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def hundredths(value: float | None) -> str:
    """For a column whose decimal points should line up."""
    return f"{value:,.2f}" if value is not None and 0.01 <= abs(value) < 1e6 else number(value, 2)


def how_much(lost_m3: float | None, lost_t: float | None = None, units: UnitSettings | None = None) -> str:
    if not lost_m3:
        return UNKNOWN
    units = units or UnitSettings()
    mass = f" ({measured(abs(lost_t), units.mass)})" if lost_t else ""
    return f"{measured(abs(lost_m3), units.volume)}{mass} {'lost' if lost_m3 > 0 else 'gained'}"


def measured(value: float | str | None, unit: DisplayUnit | None, digits: int = 3) -> str:
    """As `number`, in the unit if there is one."""
    if unit is None or value is None or isinstance(value, str) or not math.isfinite(value):
        return number(value, digits)
    return unit(value) if unit.with_inches else f"{number(unit.convert(value), digits)} {unit.symbol}"


def evidence_unit(site: Site, asset: str, field: str) -> tuple[str, DisplayUnit | None]:
    """The name and unit under which evidence is shown. The balance's own names its unit."""
    if field not in site.field_names and field.endswith(_IN_M3):
        return field.removesuffix(_IN_M3), site.units.volume
    return field, site.unit_of(field, asset)


def reference_of(site: Site, asset: str) -> str:
    """The temperature that a tank's volumes are at."""
    return site.tank_of(asset).reference.replace("deg", "°")


def when(time: int | None, zone: ZoneInfo | None) -> str:
    """Without a zone, times count the rows from 0, and people count from 1."""
    if time is None:
        return UNKNOWN
    if zone is None:
        return f"row {time + 1:,}"
    moment = to_datetime(time)
    with suppress(OverflowError):  # the first or last day of the calendar, in another zone
        moment = moment.astimezone(zone)
    text = f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    # When the clocks go back, an hour comes twice.
    is_repeated = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
    return f"{text} {moment:%Z}" if is_repeated else text
