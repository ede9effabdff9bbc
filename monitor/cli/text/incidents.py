"""Incidents and verdicts."""

from collections.abc import Iterator, Sequence

from connectors.words import printable
from monitor.alerts.wording import KIND_NAMES, evidence_unit, how_much, measured, suspect_of
from monitor.cli.text.layout import as_table
from monitor.config.site import Site
from monitor.operations.times import shown
from monitor.operations.views.incidents import IncidentView, VerdictView
from monitor.operations.wording import outlook, state_in_words


def kind_in_words(kind: str, limit: str | None) -> str:
    return f"{KIND_NAMES[kind]} ({limit})" if limit else KIND_NAMES[kind]


def _real(real: bool) -> str:
    return "real" if real else "false"


def incidents(found: Sequence[IncidentView], site: Site) -> Iterator[str]:
    rows = (
        (
            i.id,
            i.asset,
            i.priority,
            kind_in_words(i.kind, i.limit),
            shown(i.onset, site),
            how_much(i.lost_m3, units=site.units),
            state_in_words(i),
            outlook(i),
        )
        for i in found
    )
    return as_table(("ID", "ASSET", "PRIORITY", "WHAT", "SINCE", "HOW MUCH", "STATE", "OUTLOOK"), rows)


def incident(found: IncidentView, site: Site) -> Iterator[str]:
    verdict, assessed = found.verdict, found.assessment
    times = {
        "Since about": found.onset,
        "Raised": found.raised,
        "Cleared": found.cleared,
        "Shelved until": found.shelved_until,
    }
    facts = {
        "State": state_in_words(found),
        "Priority": found.priority,
        "Maintenance": found.maintenance and f"window {found.maintenance.id}: {found.maintenance.reason}",
        "Product or gauge": suspect_of(found.kind, found.lost_m3),
        **{name: shown(time, site) for name, time in times.items() if time is not None},
        "Outlook": outlook(found),
        "Similar": assessed and ", ".join(f"{s.incident} ({_real(s.real)})" for s in assessed.similar),
        "Key readings": assessed and ", ".join(shown(time, site) for time in assessed.key_readings),
        "Acknowledged by": found.acknowledged_by,
        "Verdict": verdict and f"{_real(verdict.real)}, by {verdict.who}. {verdict.note}",
    }
    for item in found.evidence:
        name, unit = evidence_unit(site, found.asset, item.field)
        facts[name] = f"{measured(item.observed, unit, 6)}, expected {measured(item.expected, unit, 6)}"
    yield from map(printable, (f"{KIND_NAMES[found.kind]} on {found.asset}", found.message, ""))
    yield from (printable(f"{name:<17} {fact}").rstrip() for name, fact in facts.items() if fact)


def verdicts(found: Sequence[VerdictView], site: Site) -> Iterator[str]:
    rows = (
        (
            v.id,
            v.asset,
            _real(v.real),
            shown(v.start, site),
            shown(v.end, site),
            v.incident,
            v.who,
            v.note,
        )
        for v in found
    )
    return as_table(("NUMBER", "ASSET", "VERDICT", "FROM", "TO", "INCIDENT", "WHO", "NOTE"), rows)
