"""The inventory in words, alike on its page and in a terminal."""

from collections import defaultdict

from connectors.words import some_of
from monitor.alerts.wording import UNKNOWN
from monitor.clock import MINUTE
from monitor.config.display import DisplayUnit
from monitor.config.limits import title_of
from monitor.config.site import Site
from monitor.operations.views.inventory import ApproachView, HoldingView, ProductView, RoomTo
from monitor.store.database import now

ROOM_TO: dict[RoomTo, str] = {
    "high_limit": "to the high limit",
    "table_top": "to the table's top",
    "range_top": "to the range's top",
}
NO_PRODUCT = "No product named"
NO_TANKS = "No tank is known yet. An asset is a tank once the config gives it an inventory."
_TOTALS = {"standard_m3": "volume", "mass_t": "mass", "room_m3": "room"}
_NAMED = 12


def figure(value: float | None, unit: DisplayUnit) -> str:
    return UNKNOWN if value is None else unit(value, None if value else 0)


def approach_in_words(approach: ApproachView) -> str:
    limit, minutes = title_of(approach.limit).capitalize(), round((approach.time - now()) / MINUTE)
    if minutes < 1:
        return f"{limit} may be reached by now"
    if minutes >= 48 * 60:
        return f"{limit} in about {minutes / 1440:.0f} days"
    parts = (
        f"{count} {unit}" for count, unit in zip(divmod(minutes, 60), ("h", "min"), strict=True) if count
    )
    return f"{limit} in about {' '.join(parts)}"


def movement_in_words(tank: HoldingView, site: Site) -> str:
    if not tank.movement or not tank.rate_m3_per_hour:
        return "At rest" if tank.movement else UNKNOWN
    return f"{tank.movement.capitalize()} at {site.units.hourly_rate(abs(tank.rate_m3_per_hour))}"


def doubts_in_words(tank: HoldingView) -> str:
    text = "; ".join(doubt.reason for doubt in tank.doubts)
    return text[:1].upper() + text[1:]


def reservations(product: ProductView) -> str:
    """Which tanks its totals leave out, and which are in doubt."""
    totals = defaultdict(list)
    for name, title in _TOTALS.items():
        if missing := getattr(product, name).missing:
            totals[some_of(missing, _NAMED)].append(title)
    parts = [f"Missing from {', '.join(titles)}: {names}." for names, titles in totals.items()]
    return " ".join(
        [*parts, *([f"Doubtful: {some_of(product.doubtful, _NAMED)}."] if product.doubtful else [])]
    )
