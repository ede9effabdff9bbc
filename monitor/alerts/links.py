"""Notes that link a loss in one tank to a matching gain in another."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from monitor.alerts.incident import Incident
from monitor.alerts.subject import amount
from monitor.clock import HOUR

# Two amounts match when the smaller is at least this part of the larger.
_MATCH = 0.7
# Onsets are estimates, and those of slow changes rough ones.
_SUDDEN_SLACK, _SLOW_SLACK = 4 * HOUR, 24 * HOUR


def _likeness(loss: Incident, gain: Incident) -> float:
    slack = _SLOW_SLACK if loss.kind == "slow_loss" else _SUDDEN_SLACK
    if loss.asset == gain.asset or abs(loss.onset - gain.onset) > slack:
        return 0.0
    smaller, larger = sorted((abs(loss.lost_m3 or 0), abs(gain.lost_m3 or 0)))
    return smaller / larger


def linked(incidents: Iterable[Incident], candidates: Iterable[Incident]) -> list[Incident]:
    """The incidents, each with the note on its match among the `candidates`, which include them."""
    notes = link_notes(candidates)
    return [
        replace(item, message=f"{item.message} {notes[item.id]}") if item.id in notes else item
        for item in incidents
    ]


def link_notes(incidents: Iterable[Incident]) -> dict[str, str]:
    """By incident id. Each incident is linked to its best match, if it has one."""
    measured = sorted((item for item in incidents if item.lost_m3), key=lambda item: item.onset)
    gains = [item for item in measured if (item.lost_m3 or 0) < 0]
    onsets = [gain.onset for gain in gains]
    pairs = [
        (_likeness(loss, gain), loss, gain)
        for loss in measured
        if (loss.lost_m3 or 0) > 0
        for gain in gains[
            bisect_left(onsets, loss.onset - _SLOW_SLACK) : bisect_right(onsets, loss.onset + _SLOW_SLACK)
        ]
    ]
    notes: dict[str, str] = {}
    for likeness, loss, gain in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= _MATCH and loss.id not in notes and gain.id not in notes:
            notes[loss.id], notes[gain.id] = _note("gain", gain), _note("loss", loss)
    return notes


def _note(what: str, other: Incident) -> str:
    return (
        f"It matches a {what} of {amount(abs(other.lost_m3 or 0))} m³ in {other.asset} "
        "at about the same time: check the valves between the two."
    )
