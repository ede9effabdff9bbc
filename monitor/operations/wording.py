"""Operators' actions, and the states of incidents, assets and maintenance windows, in words."""

import math

from connectors.words import counted
from monitor.alerts.wording import KIND_NAMES, measured
from monitor.config.display import UnitSettings
from monitor.config.site import Site
from monitor.operations.times import shown
from monitor.operations.views.assets import AssetView, UnjudgedView
from monitor.operations.views.incidents import IncidentView, MaintenanceView
from monitor.operations.views.movements import EnteredView, TicketVersionView
from monitor.operations.views.system import AmendmentTallyView, RoomView
from monitor.store.amending.amendments import Cause, Stage
from monitor.store.operators.audit import Action
from monitor.store.room import bytes_in_words

ACTION_NAMES: dict[Action, str] = {
    "acknowledge": "Acknowledged",
    "shelve": "Shelved",
    "unshelve": "Taken off the shelf",
    "accept": "Accepted as the new normal",
    "take_out_of_service": "Taken out of service",
    "mark_real": "Marked as real",
    "mark_false": "Marked as false",
    "withdraw_verdict": "Verdict withdrawn",
    "enter_ticket": "Ticket entered",
    "correct_ticket": "Ticket corrected",
    "cancel_ticket": "Ticket cancelled",
    "close_month": "Month closed",
    "correct_reading": "Reading corrected",
    "strike_reading": "Reading struck",
    "retire_asset": "Asset retired",
    "reinstate_asset": "Asset reinstated",
    "delete_asset": "Asset deleted",
    "rename_asset": "Asset renamed",
    "merge_asset": "Asset merged",
    "plan_maintenance": "Maintenance planned",
    "end_maintenance": "Maintenance ended",
    "return_to_service": "Returned to service",
    "escalate": "Escalated",
    "remind": "Reminder sent",
    "issue_token": "Token issued",
    "revoke_token": "Token revoked",
}
_CAUSES: dict[Cause, str] = {
    "late": "Late",
    "corrected": "Corrected",
    "set_aside": "Set aside",
    "merged": "Merged",
    "damaged": "Refused",
}
_STAGES: dict[Stage, str] = {
    "waiting": "waiting to be judged",
    "judged": "waiting for the settlement",
    "done": "and judged",
    "left_out": "and too old to be judged: raise readings.window",
}


def state_in_words(incident: IncidentView) -> str:
    if incident.state == "cleared":
        how = "Closed unresolved" if incident.unresolved else "Cleared"
        if incident.suppressed:
            return f"{how}, suppressed"
        return f"{how}, not acknowledged" if incident.on_show else how
    if incident.accepted:
        return "Accepted, about to clear"
    if incident.suppressed:
        return "Open, suppressed"
    return "Open, not acknowledged" if incident.state == "raised" else incident.state.capitalize()


def outlook(incident: IncidentView) -> str:
    """What earlier verdicts suggest; empty where they suggest nothing."""
    found, parts = incident.assessment, []
    if found and found.likelihood is not None:
        # An estimate is never certain, however it rounds.
        parts.append(f"{min(max(found.likelihood, 0.01), 0.99):.0%} likely to be real")
    if found and found.lowered_from:
        parts.append(f"lowered from {found.lowered_from}")
    return ", ".join(parts)


def unjudged_in_words(unjudged: UnjudgedView) -> str:
    return "Not being judged" if unjudged.ongoing else "Not judged for most of the last day"


def condition(asset: AssetView) -> str:
    """The one thing most worth saying about an asset."""
    if asset.retired is not None:
        return "Retired"
    if asset.on_probation:
        return "On probation"
    if incidents := [one for one in asset.incidents if not one.suppressed]:
        worst, *others = incidents
        aside = f", {worst.state}" if worst.state in ("shelved", "cleared") else ""
        return f"{KIND_NAMES[worst.kind]}{aside}{f' +{len(others)}' if others else ''}"
    if asset.out_of_service:
        return "Out of service"
    if any(window.state == "active" for window in asset.maintenance):
        return f"In maintenance{f', {len(asset.incidents)} suppressed' if asset.incidents else ''}"
    if asset.overdue:
        return "Overdue"
    if asset.readings <= asset.warmup:
        return f"Warming up, {100 * asset.readings // asset.warmup}%"
    if asset.unjudged:
        return unjudged_in_words(asset.unjudged)
    return "Not scored" if asset.latest is None or asset.latest.score is None else "No incident"


def quantity_in_words(version: TicketVersionView, units: UnitSettings) -> str:
    amounts = (version.mass_t, units.mass), (version.volume_m3, units.volume)
    return ", ".join(measured(amount, unit, 7) for amount, unit in amounts if amount) or "Cancelled"


def entered_in_words(outcome: EnteredView) -> str:
    others = {
        "corrected": outcome.corrected,
        "unchanged": outcome.unchanged,
        "rejected": len(outcome.rejected),
    }
    parts = (f"{count:,} {what}" for what, count in others.items() if count)
    return ", ".join([f"{counted(outcome.entered, 'ticket')} entered", *parts])


def share_in_words(share: float) -> str:
    """Rounded down, so that only the whole reads 100%."""
    return f"{math.floor(round(100 * share, 6))}%"


def amended_in_words(amended: AmendmentTallyView) -> str:
    fate = "as the stored ones are damaged: restore a backup" if amended.cause == "damaged" else None
    return f"{_CAUSES[amended.cause]}, {fate or _STAGES[amended.stage]}"


def room_in_words(room: RoomView) -> str:
    free = "" if room.free is None else f", with {bytes_in_words(room.free)} free on its disk"
    return f"{bytes_in_words(room.size)}{free}.{f' {room.problem}.' if room.problem else ''}"


def until_in_words(end: int | None, site: Site) -> str:
    """Of a window. Only an accepted silence has no end."""
    return "its next reading" if end is None else shown(end, site)


def window_outcome(window: MaintenanceView, site: Site) -> str:
    """Where it stands, to confirm what someone has just done."""
    what, until = f"Window {window.id}: {window.asset}", until_in_words(window.end, site)
    how = "out of service" if window.out_of_service else "in maintenance"
    match window.state:
        case "planned":
            return f"{what} will be {how} from {shown(window.start, site)} until {until}."
        case "active":
            return f"{what} is {how} until {until}."
        case "cancelled":
            return f"{what} is watched as before, as the window is cancelled."
        case "ended" if window.out_of_service:
            return f"{what} is back in service. A tank's books start anew with its next reading."
        case "ended":
            return f"{what} is no longer in maintenance. What is still open, and any loss, comes back."
