"""The shift summary, the alarm figures and the audit trail."""

from collections.abc import Iterable, Iterator, Sequence

from connectors.words import some_of
from monitor.alerts.wording import KIND_NAMES, how_much
from monitor.cli.text.assets import unwatched
from monitor.cli.text.incidents import kind_in_words
from monitor.cli.text.layout import as_table, sections
from monitor.cli.text.movements import movements
from monitor.config.site import Site
from monitor.operations.shift import wording as words
from monitor.operations.times import shown
from monitor.operations.views.alarms import AlarmCountView, AlarmFiguresView
from monitor.operations.views.audit import AuditView
from monitor.operations.views.shift import ShiftIncidentView, ShiftView
from monitor.operations.wording import ACTION_NAMES


def audit(found: Sequence[AuditView], site: Site) -> Iterator[str]:
    rows = (
        (
            shown(e.time, site),
            e.who,
            e.via,
            e.asset,
            e.incident,
            e.incident_kind and KIND_NAMES[e.incident_kind],
            shown(e.incident_raised, site),
            ACTION_NAMES[e.action],
            e.note,
        )
        for e in found
    )
    return as_table(("WHEN", "WHO", "VIA", "ASSET", "INCIDENT", "KIND", "RAISED", "WHAT", "NOTE"), rows)


def shift(found: ShiftView, site: Site) -> Iterator[str]:
    def incidents(some: Sequence[ShiftIncidentView]) -> Iterator[str]:
        rows = (
            (
                i.id,
                i.asset,
                i.priority,
                kind_in_words(i.kind, i.limit),
                shown(i.raised, site),
                how_much(i.lost_m3, units=site.units),
                "; ".join(filter(None, (words.standing_in_words(i, site), words.found_late(i, found, site)))),
            )
            for i in some
        )
        return as_table(("ID", "ASSET", "PRIORITY", "WHAT", "RAISED", "HOW MUCH", "STATE"), rows)

    def titled(title: str, listed: int, count: int) -> str:
        return f"{title}: {count:,}" + (f", of which {listed:,} are listed" if listed < count else "")

    parts: dict[str, Iterable[str]] = {
        f"Left: {title.lower()}": incidents(some)
        for title, some in words.left_by_title(found).items()
        if some
    } or {"Left: incidents": ["None."]}
    parts["Left: maintenance and out of service"] = as_table(
        ("ASSET", "WHO", "WHAT", "REASON"),
        ((w.asset, w.who, words.window_in_words(w, site), w.reason) for w in found.left.maintenance),
    )
    if watch := found.left.watch:
        parts["Left: not judged"] = as_table(
            ("TANK", "WHY"), ((u.asset, u.why.reason) for u in watch.unjudged)
        )
        parts["Left: failing sources"] = as_table(
            ("SOURCE", "SINCE", "ERROR"),
            ((s.name, shown(s.failing_since, site), s.error) for s in watch.failing_sources),
        )
        parts["Left: messages held up"] = as_table(
            ("CHANNEL", "WAITING", "OLDEST"),
            ((c.channel, c.waiting, shown(c.oldest, site)) for c in watch.stuck_channels),
        )
        parts["Left: names not watched"] = list(unwatched(watch.names)) or ["None."]
        if site.movements:
            parts["Left: tickets that are due, but not judged until readings come again"] = as_table(
                ("TANK", "TICKETS"), ((h.asset, some_of(h.tickets, 10)) for h in watch.held_up)
            )
            parts["Left: pending movements"] = movements(watch.pending_movements, site)
    parts[titled("Raised", len(found.raised), found.raised_count)] = incidents(found.raised)
    parts[titled("Cleared", len(found.cleared), found.cleared_count)] = incidents(found.cleared)
    parts[titled("Done", len(found.done), found.done_count)] = audit(found.done, site)
    so_far = "" if found.is_over else ", so far"
    yield f"Shift from {shown(found.start, site)} to {shown(found.end, site)}{so_far}"
    yield from sections(parts)


def alarms(found: AlarmFiguresView, site: Site) -> Iterator[str]:
    def counts(some: Sequence[AlarmCountView]) -> Iterator[str]:
        rows = (
            (one.asset, kind_in_words(one.kind, one.limit), one.count, words.percent(one.share))
            for one in some
        )
        return as_table(("ASSET", "WHAT", "ALARMS", "SHARE"), rows, ("ALARMS", "SHARE"))

    figures = words.beside_the_guide(found, site)
    yield f"Alarms from {shown(found.start, site)} to {shown(found.end, site)}"
    yield from sections(
        {
            "Figures": as_table(
                ("FIGURE", "HERE", "", "ISA-18.2's GUIDE"),
                ((f.name, f.value, "beyond" if f.is_beyond else "", f.guide) for f in figures),
            ),
            "Priorities, and the wait for an acknowledgement": as_table(
                [name.upper() for name in words.PRIORITY_HEADER], map(words.priority_cells, found.priorities)
            ),
            "The worst ten": counts(found.worst),
            "Stale at the end": as_table(
                ("ID", "ASSET", "PRIORITY", "WHAT", "RAISED"),
                (
                    (s.id, s.asset, s.priority, kind_in_words(s.kind, s.limit), shown(s.raised, site))
                    for s in found.stale
                ),
            ),
            "Chattering": counts(found.chattering),
            "Fleeting": counts(found.fleeting),
            "What is counted": words.what_is_counted(found, site),
        }
    )
