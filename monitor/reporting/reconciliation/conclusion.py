"""Pass, fail or inconclusive, and why."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from connectors.words import counted, some_of
from monitor.alerts.incident import Incident
from monitor.alerts.wording import KIND_NAMES, how_much, measured, severity, when
from monitor.clock import DAY, in_words
from monitor.config.display import UnitSettings
from monitor.config.site import Site
from monitor.engine.lapses import Lapse
from monitor.inventory.absences import UNTIL_FURTHER_NOTICE
from monitor.inventory.ledger import Unjudged
from monitor.inventory.matching.movements import Movement
from monitor.reporting.reconciliation.account import FAIL, PASS, Account, Regime
from monitor.reporting.reconciliation.amended import Lacking
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.settled import Standing
from monitor.reporting.reconciliation.uncounted import Uncounted

Conclusion = Literal["fail", "inconclusive", "pass"]
# Beside an alert that is already open, this many standard deviations show that the loss went on.
_CONFIRMED = 2.0
# As parts of the period: how much must have been judged, and how long before its end the books may close.
_LEAST_JUDGED, _EARLY_CLOSE = 0.5, 0.1
# Unless the site sets its own limit, a pass must rule out a leak of this part of the stock in a day.
_MUST_DETECT = 0.01
# In a reason. The column `tickets_left_out` has them all.
_TICKETS_NAMED = 20


def dated_back(incident: Incident) -> Incident:
    """Tickets show a loss days or weeks after it. It fails the period in which it happened, and no later one.

    A slow loss has no such moment, and counts from when it was found.
    """
    return incident if incident.kind == "slow_loss" else replace(incident, raised=incident.onset + 1)


def bearing(incidents: Sequence[Incident], period: Period) -> list[object]:
    """All of the incidents that a conclusion on the period may rest on.

    The amount of one that outlasts the period changes with each reading. It counts only by its sign, and
    by its rank among the others.
    """
    ranks = sorted(map(severity, incidents))

    def of(one: Incident) -> object:
        if one.cleared is not None and one.cleared <= period.end:
            return one
        sign = one.lost_m3 and math.copysign(1, one.lost_m3)
        return one.asset, one.kind, one.onset, one.raised, sign

    return [(of(one), bisect_left(ranks, severity(one))) for one in incidents]


def conclude(
    account: Account, incidents: Sequence[Incident], period: Period, every: int, site: Site
) -> tuple[Conclusion, str]:
    """`incidents` are those that were under way at some time between the opening and closing readings.

    Whatever is read of them, here or in `awaiting_tickets`, must be in their `bearing`.
    """
    if alerted := _alerted(incidents, account.opening_time, account.closing_time, site.units, account):
        return "fail", alerted

    losses = sorted((incident for incident in incidents if incident.lost_m3), key=severity)
    tested = filter(None, (*account.regimes, account.unticketed))
    worst = max(tested, key=lambda regime: regime.size, default=None)
    size = worst.size if worst else 0.0
    # A loss of nothing is a jump of the gauge that came back.
    doubted_gauge = any(incident.kind == "sensor_fault" or incident.lost_m3 == 0 for incident in incidents)
    if losses:
        alert = f"{KIND_NAMES[losses[0].kind].lower()} alert"
        if worst and size > _CONFIRMED and worst.unexplained * (losses[0].lost_m3 or 0) < 0:
            return "fail", f"{_difference(worst, site.units)}, under a {alert}."
        if size <= FAIL:
            return "inconclusive", f"A {alert} reaches into this period; the figures do not confirm it."
    if worst and size > PASS:
        limit = measured(PASS * worst.deviation, site.units.volume, 2)
        found = f"{_difference(worst, site.units)}, where {limit} would pass"
        if doubted_gauge:
            return "inconclusive", f"{found}, but an instrument was at fault."
        return "fail" if size > FAIL else "inconclusive", f"{found}."
    shortfall = _shortfall(account, period, every, site)
    return ("inconclusive", shortfall) if shortfall else ("pass", "")


def qualified(
    conclusion: Conclusion,
    reason: str,
    account: Account,
    lapse: Lapse | None,
    period: Period,
    units: UnitSettings,
) -> tuple[Conclusion, str]:
    """What the figures cannot show keeps a period from passing, and is told beside any other reason."""
    doubts, length, zone = [], period.end - period.start, period.zone
    if account.warmup and account.warmup.size > PASS:
        doubts.append(f"{_difference(account.warmup, units)}.")
    is_told = lapse and lapse.reason == Unjudged.WARMUP and account.warmup and conclusion != "pass"
    if (
        lapse
        and not is_told
        and lapse.length > (1 - _LEAST_JUDGED if conclusion == "pass" else _EARLY_CLOSE) * length
    ):
        doubts.append(why_unjudged(lapse))
    if movements := account.to_confirm:
        falls = [
            f"{units.volume(fall.volume_m3)} from {when(fall.start, zone)} to {when(fall.end, zone)}"
            for fall in movements
        ]
        doubts.append(f"{counted(len(falls), 'movement')} to confirm: {some_of(falls)}.")
    conclusion, reason = doubted(conclusion, reason, doubts)
    if account.warmup:
        warmup = in_words(round(account.warmup.days * DAY))
        reason += f" The figures include {warmup} of its warm-up, which was not judged."
    return conclusion, reason.strip()


def why_away(
    absences: Mapping[str, Sequence[tuple[int, int]]],
    account: Account | None,
    period: Period,
    units: UnitSettings,
) -> list[str]:
    """`absences` are by tank. A retired member has none, and only leaves an amount."""
    spells = [
        f"{tank} from {when(start, period.zone)}"
        + ("" if end == UNTIL_FURTHER_NOTICE else f" to {when(end, period.zone)}")
        for tank, own in absences.items()
        for start, end in own
    ]
    doubts = [f"Out of service: {some_of(spells)}."] if spells else []
    if account and (amount := round(account.out_of_service, 3)):
        size = f"{measured(abs(amount), units.volume)} {'more' if amount > 0 else 'less'}"
        doubts.append(f"Not accounted for while out of service: {size} than the books had.")
    return doubts


def doubted(conclusion: Conclusion, reason: str, doubts: Sequence[str]) -> tuple[Conclusion, str]:
    told = " ".join([reason, *doubts]).strip()
    return "inconclusive" if doubts and conclusion == "pass" else conclusion, told


def why_disputed(movements: Sequence[Movement], period: Period, units: UnitSettings) -> str:
    def named(one: Movement) -> str:
        where = f"at {one.asset} from {when(one.start, period.zone)}"
        if not one.tickets:
            way = "in" if one.gauge_m3 > 0 else "out"
            return f"{units.volume(abs(one.gauge_m3))} {way} {where} with no ticket"
        return f"{how_much(-one.difference_m3, units=units)} {where} against {some_of(one.tickets)}"

    worst_first = sorted(movements, key=lambda one: -abs(one.difference_m3 if one.tickets else one.gauge_m3))
    return f"{counted(len(movements), 'movement')} in doubt: {some_of(list(map(named, worst_first)))}."


def why_uncounted(tickets: Sequence[Uncounted]) -> str:
    named = some_of([f"{one.id} ({one.reason})" for one in tickets])
    return f"The figures may lack {counted(len(tickets), 'ticket')}: {named}."


def awaiting_tickets(
    conclusion: Conclusion,
    reason: str,
    standing: Standing,
    incidents: Sequence[Incident],
    period: Period,
    site: Site,
) -> tuple[Conclusion, str]:
    """What is not settled cannot pass. Books that lack a ticket cannot even fail, as it may be the cause."""
    if not standing.is_settled:
        horizon = standing.horizon
        pending = (
            f"settled with its tickets up to {when(horizon, period.zone)}" if horizon else "not yet settled"
        )
        failure = (
            reason if conclusion == "fail" else _alerted(incidents, period.start, period.end, site.units)
        )
        conclusion, reason = "fail" if failure else "inconclusive", f"{failure or ''} Pending: {pending}."
    if standing.left_out:
        conclusion, reason = "inconclusive", f"{why_left_out(standing.left_out)} {reason.strip()}"
    return conclusion, reason.strip()


def why_left_out(tickets: Sequence[str]) -> str:
    late = f"{counted(len(tickets), 'ticket')} that came or changed too late"
    return f"The figures lack {late}: {some_of(tickets, _TICKETS_NAMED)}."


def without_readings(conclusion: Conclusion, reason: str, lacking: Lacking) -> tuple[Conclusion, str]:
    """Books that lack a reading cannot even fail, as the value that it replaces may be the cause."""
    doubts = []
    if lacking.left_out:
        doubts.append(why_readings_lack(lacking, "Set a longer readings.window to take that up."))
    if lacking.waiting:
        doubts.append(f"Still to be judged: {counted(lacking.waiting, 'late or corrected reading')}.")
    return ("inconclusive", " ".join([*doubts, reason]).strip()) if doubts else (conclusion, reason)


def why_readings_lack(lacking: Lacking, *cure_for_late: str) -> str:
    sentences = []
    if late := lacking.left_out - lacking.damaged:
        sentences += [
            f"The figures lack {counted(late, 'reading')} that came or changed too late.",
            *cure_for_late,
        ]
    if lacking.damaged:
        count = counted(lacking.damaged, "reading")
        sentences.append(
            f"The figures may lack a correction: {count} came again where the stored ones are damaged."
        )
    return " ".join(sentences)


def _alerted(
    incidents: Sequence[Incident], after: int, until: int, units: UnitSettings, account: Account | None = None
) -> str | None:
    """An incident's amount is to date. If any reaches beyond the period, the books speak instead."""
    raised = [incident for incident in incidents if incident.lost_m3 and after < incident.raised <= until]
    if not (loss := min(raised, key=severity, default=None)):
        return None
    # A regrouped tank's pool finds again what the tank had found alone.
    distinct = {(one.asset, one.kind, one.onset): one for one in sorted(raised, key=severity, reverse=True)}
    within = [one for one in distinct.values() if after <= one.onset and (one.cleared or until + 1) <= until]
    parts = [(one.lost_m3 or 0.0, one.lost_t or math.nan) for one in within]
    if account and len(within) < len(distinct):
        later_onsets = sorted(one.onset for one in distinct.values())[1:]
        parts = [
            (round(-part, 3), -part * account.density) for part in account.unexplained_between(later_onsets)
        ]
    amounts = []
    # A gain does not make up for a loss.
    for sign in (1, -1):
        if own := [part for part in parts if sign * part[0] > 0]:
            volume, mass = map(sum, zip(*own, strict=True))
            amounts.append(how_much(volume, mass if math.isfinite(mass) else None, units))
    more = f" and {len(distinct) - 1} more" if len(distinct) > 1 else ""
    alert = f"{KIND_NAMES[loss.kind]} alert{more}"
    is_known = amounts and (account or len(within) == len(distinct))
    return f"{alert}: {' and '.join(amounts)} in this period." if is_known else f"{alert}."


def why_unjudged(lapse: Lapse) -> str:
    return f"Not judged for {in_words(lapse.length)}: {lapse.reason.reason}. {lapse.reason.remedy}"


def _difference(regime: Regime, units: UnitSettings) -> str:
    return f"{how_much(-regime.unexplained, units=units)} {regime.name}"


def _shortfall(account: Account, period: Period, every: int, site: Site) -> str | None:
    """Why finding nothing proves nothing."""
    length, unread = period.end - period.start, period.end - account.closing_time
    if unread > max(_EARLY_CLOSE * length, every):
        return f"No usable reading in the last {in_words(unread)} of the period."
    if account.judged_time < _LEAST_JUDGED * length or not account.regimes:
        return f"Only {account.judged_time / length:.0%} of the period could be judged."
    limit = site.reports.must_detect or _MUST_DETECT * account.largest_stock
    if account.detectable > limit:
        return f"A leak of {measured(limit, site.units.volume, 2)} a day cannot be ruled out."
    return None
