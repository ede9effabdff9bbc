"""The shift summary and the alarm figures in words, alike on the page and in a terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from connectors.words import counted
from monitor.alerts.incident import Priority
from monitor.alerts.wording import UNKNOWN, number
from monitor.clock import SECOND, in_words, span
from monitor.config.site import Site
from monitor.operations.shift.alarms import CHATTER_ALARMS, CHATTER_READINGS, SHORTEST_SPAN, WORST
from monitor.operations.times import shown
from monitor.operations.views.alarms import AlarmCountView, AlarmFiguresView, PriorityView
from monitor.operations.views.shift import ShiftIncidentView, ShiftView, ShiftWindowView
from monitor.operations.wording import until_in_words

_GUIDE_SHARES: dict[Priority, str] = {"high": "about 5%", "medium": "about 15%", "low": "about 80%"}


def left_by_title(shift: ShiftView) -> dict[str, list[ShiftIncidentView]]:
    left = shift.left
    return {
        "Running losses": left.running_losses,
        "Not acknowledged": left.unacknowledged,
        "Acknowledged, still open": left.acknowledged,
        "Shelved": left.shelved,
        "Suppressed by maintenance": left.suppressed,
    }


def standing_in_words(one: ShiftIncidentView, site: Site) -> str:
    ending = f"{'Closed unresolved' if one.unresolved else 'Cleared'} {shown(one.cleared, site)}"
    parts = (
        "Open" if one.cleared is None else "Withdrawn" if one.withdrawn else ending,
        "suppressed" if one.suppressed else one.under_maintenance and "raised under maintenance",
        one.shelved_until and f"shelved until {shown(one.shelved_until, site)}",
        "not acknowledged" if one.acknowledged is None else f"acknowledged by {one.acknowledged_by}",
        one.withdrawn and one.cleared is None and "since withdrawn",
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def found_late(one: ShiftIncidentView, shift: ShiftView, site: Site) -> str:
    """Empty unless it was raised on one side of the span's start or end, and came to light on the other."""
    if shift.is_over and one.raise_recorded >= shift.end:
        return f"not known until {shown(one.raise_recorded, site)}"
    if one.raised < shift.start <= one.raise_recorded:
        return f"came to light {shown(one.raise_recorded, site)}"
    return ""


def window_in_words(window: ShiftWindowView, site: Site) -> str:
    what = "Out of service" if window.out_of_service else "Maintenance"
    return f"{what} from {shown(window.start, site)} until {until_in_words(window.end, site)}"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{number(100 * share, 2)}%"


class Figure(NamedTuple):
    name: str
    value: str
    guide: str = ""
    is_beyond: bool = False


def beside_the_guide(found: AlarmFiguresView, site: Site) -> list[Figure]:
    """The guide values are those of ISA-18.2's summary of metrics, for one operator."""

    def rate(name: str, value: float, acceptable: int) -> Figure:
        guide = f"about {acceptable} acceptable, {2 * acceptable} at most"
        return Figure(name, number(value, 2), guide, value > 2 * acceptable)

    def share(name: str, value: float) -> Figure:
        return Figure(name, percent(value), "under 1%", value >= 0.01)

    def nuisance(name: str, counts: Sequence[AlarmCountView]) -> Figure:
        return Figure(name, number(sum(one.count for one in counts)), "none", bool(counts))

    peak = f"{found.peak:,}, from {shown(found.peak_start, site)}" if found.peak else "0"
    worst = sum(one.share for one in found.worst)
    # Among fewer alarms, the worst ten exceed 5% even if none comes twice.
    can_meet = found.alarms >= 20 * WORST
    return [
        rate("Alarms a day", found.per_day, 150),
        rate("Alarms an hour", found.per_hour, 6),
        Figure("Most in ten minutes", peak, "10 at most", found.peak > 10),
        share("Ten-minute periods with over ten", found.crowded_share),
        share("Time in flood", found.flood_share),
        Figure("Standing at the end", number(found.standing)),
        Figure("Most stale at one time", number(found.most_stale), "under 5", found.most_stale >= 5),
        nuisance("Chattering alarms", found.chattering),
        nuisance("Fleeting alarms", found.fleeting),
        Figure(
            "Share of the worst ten",
            percent(worst if found.alarms else None),
            "5% at most" if can_meet else f"5% at most, which takes {20 * WORST} alarms or more",
            can_meet and worst > 0.05,
        ),
    ]


PRIORITY_HEADER = ("Priority", "Alarms", "Share", "Guide", "Acknowledged", "Median wait", "Longest wait")


def priority_cells(one: PriorityView) -> tuple[str, ...]:
    waits = one.median_seconds_to_acknowledge, one.longest_seconds_to_acknowledge
    return (
        one.priority,
        number(one.count),
        percent(one.share),
        _GUIDE_SHARES[one.priority],
        number(one.acknowledged),
        *(UNKNOWN if wait is None else in_words(wait * SECOND) for wait in waits),
    )


def what_is_counted(found: AlarmFiguresView, site: Site) -> list[str]:
    spacing = span(site.readings.every)
    notes = [
        f"An alarm is an incident that people were told of, at the time of the reading that raised it. "
        f"That makes {counted(found.alarms, 'alarm')}, with {found.withdrawn:,} later withdrawn.",
        f"Not counted: {found.suppressed:,} suppressed by maintenance, "
        f"and {found.untold:,} found in history or otherwise never told.",
        "A flood lasts from ten minutes with over ten alarms until ten minutes with under five. "
        "Tanks that are read together raise their alarms together.",
        "A standing alarm is open. It is stale after 24 hours, even if acknowledged or shelved.",
        f"The usual test for chatter, {CHATTER_ALARMS} times in a minute, is scaled to the readings: "
        f"one kind on one asset {CHATTER_ALARMS} times within {CHATTER_READINGS} readings "
        f"({in_words(max(CHATTER_READINGS * spacing, 60 * SECOND))} at the site's spacing). "
        "A fleeting alarm clears by the next reading. A loss or gain with an amount is neither.",
        "The wait runs from when an alarm came to light until it was first acknowledged.",
    ]
    if found.end - found.start < SHORTEST_SPAN:
        notes.append("ISA-18.2 asks for 30 days or more, and this span is shorter.")
    return notes
