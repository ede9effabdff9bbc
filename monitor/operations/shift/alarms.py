"""The figures by which ISA-18.2 (clause 16) judges an alarm system."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from statistics import median

from monitor.alerts.wording import PRIORITIES
from monitor.clock import DAY, HOUR, MINUTE, SECOND, span
from monitor.operations.spans import Entered, check_begun, entered_span
from monitor.operations.views.alarms import AlarmCountView, AlarmFiguresView, PriorityView, StaleView
from monitor.store.database import now
from monitor.store.operators import hindsight
from monitor.store.operators.hindsight import Course
from monitor.store.store import Store

# The standard's own.
SHORTEST_SPAN, PERIOD, STALE_AFTER = 30 * DAY, 10 * MINUTE, DAY
FLOOD_BEGINS_ABOVE, FLOOD_ENDS_BELOW, WORST = 10, 5, 10
# The usual test for chatter is three alarms in a minute. Three take five readings at the least, so
# the minute is widened to about twice that: a day of two-hourly readings.
CHATTER_ALARMS, CHATTER_READINGS = 3, 12
# Cleared by the next reading, which may come a little late.
_FLEETING_READINGS = 1.5


def alarm_figures(store: Store, start: Entered = None, end: Entered = None) -> AlarmFiguresView:
    """By default of the last 30 days. Time before the first reading or still to come would dilute a rate."""
    site, moment = store.site, now()
    first, last = entered_span(start, end, site)
    last = moment if last is None else min(last, moment)
    first = last - SHORTEST_SPAN if first is None else first
    check_begun(first, moment - 1, site)
    with store.reading() as connection:
        began = hindsight.first_time(connection)
        first = began if began is not None and first < began < last else first
        courses = hindsight.touching(connection, first, last)
        acknowledged = hindsight.first_acknowledgements(connection, first)
    sources = {record.name: record.source for record in store.assets()}
    spacings = {source: site.spacing_of(source) for source in set(sources.values())}
    spacing_of = defaultdict(lambda: span(site.readings.every), {a: spacings[s] for a, s in sources.items()})
    return _figures(courses, acknowledged, spacing_of.__getitem__, first, last)


def _figures(
    courses: Sequence[Course],
    acknowledged: Mapping[str, int],
    spacing_of: Callable[[str], int],
    start: int,
    end: int,
) -> AlarmFiguresView:
    raised = [one for one in courses if start <= one.raised < end]
    alarms = [one for one in raised if one.told]
    suppressed = sum(one.suppressed_until is not None and not one.told for one in raised)
    told = [one for one in courses if one.told and one.raised < end]
    standing = [one for one in told if one.cleared is None or one.cleared >= end]
    periods = Counter(one.raised // PERIOD for one in alarms)
    busiest, peak = next(iter(periods.most_common(1)), (None, 0))
    all_periods = (end - 1) // PERIOD - start // PERIOD + 1
    # A loss or a gain that still has its amount did happen, however short or frequent.
    suspects = [one for one in alarms if not one.lost_m3]
    chattering = dict(_chattering(suspects, spacing_of))
    fleeting = [
        one for one in suspects if one.id not in chattering and _is_fleeting(one, spacing_of(one.asset))
    ]
    return AlarmFiguresView(
        start=start,
        end=end,
        alarms=len(alarms),
        withdrawn=sum(one.withdrawn for one in alarms),
        suppressed=suppressed,
        untold=len(raised) - len(alarms) - suppressed,
        per_day=len(alarms) * DAY / (end - start),
        per_hour=len(alarms) * HOUR / (end - start),
        peak=peak,
        peak_start=None if busiest is None else busiest * PERIOD,
        crowded_share=sum(count > FLOOD_BEGINS_ABOVE for count in periods.values()) / all_periods,
        flood_share=_periods_in_flood(periods) / all_periods,
        standing=len(standing),
        stale=[StaleView.model_validate(one) for one in standing if end - one.raised > STALE_AFTER],
        most_stale=_most_stale(told, start, end),
        chattering=_most_frequent(chattering.values(), len(alarms)),
        fleeting=_most_frequent(fleeting, len(alarms)),
        worst=_most_frequent(alarms, len(alarms), WORST),
        priorities=list(_by_priority(alarms, acknowledged)),
    )


def _periods_in_flood(periods: Mapping[int, int]) -> int:
    flooded = set[int]()
    for period, count in sorted(periods.items()):
        if count > FLOOD_BEGINS_ABOVE or (period - 1 in flooded and count >= FLOOD_ENDS_BELOW):
            flooded.add(period)
    return len(flooded)


def _most_stale(told: Sequence[Course], start: int, end: int) -> int:
    steps = []
    for one in told:
        since = max(one.raised + STALE_AFTER, start)
        until = end if one.cleared is None else min(one.cleared, end)
        steps += [(since, 1), (until, -1)] if since < until else []
    return max(accumulate(step for _, step in sorted(steps)), default=0)


def _chattering(alarms: Sequence[Course], spacing_of: Callable[[str], int]) -> Iterator[tuple[str, Course]]:
    returns: dict[tuple[str, str, str | None], list[Course]] = defaultdict(list)
    for one in alarms:
        own = returns[one.asset, one.kind, one.limit]
        # One that comes while the last is open is about another field, so it is no return of that one.
        if own and (own[-1].cleared is None or own[-1].cleared > one.raised):
            own.pop()
        own.append(one)
        window, run = max(CHATTER_READINGS * spacing_of(one.asset), MINUTE), own[-CHATTER_ALARMS:]
        if len(run) == CHATTER_ALARMS and one.raised - run[0].raised <= window:
            yield from ((member.id, member) for member in run)


def _is_fleeting(one: Course, spacing: int) -> bool:
    if one.cleared is None or one.withdrawn or one.unresolved:
        return False
    return one.cleared - one.raised <= _FLEETING_READINGS * spacing


def _most_frequent(some: Iterable[Course], total: int, most: int | None = None) -> list[AlarmCountView]:
    counts = Counter((one.asset, one.kind, one.limit or "") for one in some)
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]
    return [
        AlarmCountView(asset=asset, kind=kind, limit=limit or None, count=n, share=n / total)
        for (asset, kind, limit), n in ranked
    ]


def _by_priority(alarms: Sequence[Course], acknowledged: Mapping[str, int]) -> Iterator[PriorityView]:
    for priority in PRIORITIES:
        own = [one for one in alarms if one.priority == priority]
        waits = [_wait(one, acknowledged[one.id]) for one in own if one.id in acknowledged]
        yield PriorityView(
            priority=priority,
            count=len(own),
            share=len(own) / len(alarms) if alarms else None,
            acknowledged=len(waits),
            median_seconds_to_acknowledge=median(waits) if waits else None,
            longest_seconds_to_acknowledge=max(waits, default=None),
        )


def _wait(one: Course, acknowledged: int) -> float:
    """In seconds. Nobody could see it before it came to light, or while it was suppressed."""
    return max(acknowledged - max(one.raise_recorded, one.suppressed_until or 0), 0) / SECOND
