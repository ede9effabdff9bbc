"""Movements, counterparties and tickets."""

from collections.abc import Iterator, Sequence

from connectors.words import printable, some_of
from monitor.cli.text.layout import as_table
from monitor.config.site import Site
from monitor.inventory.matching.wording import STATE_NAMES, party_name, signed
from monitor.operations.times import shown
from monitor.operations.views.movements import CounterpartyView, EnteredView, MatchView, TicketVersionView
from monitor.operations.wording import entered_in_words, quantity_in_words


def movements(found: Sequence[MatchView], site: Site) -> Iterator[str]:
    unit = site.units.volume
    rows = (
        (
            m.asset,
            shown(m.start, site),
            shown(m.end, site),
            STATE_NAMES[m.state],
            *(signed(figure, unit) for figure in (m.gauge_m3, m.ticket_m3, m.difference_m3)),
            signed(m.tolerance_m3 if m.tickets else None, unit, ""),
            "; ".join(
                filter(None, (some_of(list(map(party_name, m.parties))), some_of(m.tickets), m.reason))
            ),
        )
        for m in found
    )
    figures = (f"GAUGE, {unit.symbol}", "TICKETS", "DIFFERENCE", "TOLERANCE")
    return as_table(("TANK", "FROM", "TO", "STATE", *figures, "DETAILS"), rows, figures)


def counterparties(found: Sequence[CounterpartyView], site: Site) -> Iterator[str]:
    unit = site.units.volume
    rows = (
        (
            party_name(t.party),
            t.direction,
            t.movements,
            t.out_of_tolerance,
            signed(t.quantity_m3, unit, ""),
            signed(t.difference_m3, unit),
            signed(t.percent),
            signed(t.excess_percent),
            signed(t.standard_error_percent, None, ""),
            f"steadily {'short' if (t.excess_percent or 0) < 0 else 'over'}" if t.stands_out else "",
        )
        for t in found
    )
    figures = (
        "MOVEMENTS",
        "OUT OF TOLERANCE",
        f"QUANTITY, {unit.symbol}",
        "DIFFERENCE",
        "SHARE",
        "BEYOND OTHERS",
        "STD ERROR",
    )
    return as_table(("COUNTERPARTY", "WAY", *figures, ""), rows, figures)


def ticket_versions(found: Sequence[TicketVersionView], site: Site) -> Iterator[str]:
    rows = (
        (
            f"{v.version}{', in force' if v.in_force else ''}",
            shown(v.start, site),
            shown(v.end, site),
            v.origin,
            v.destination,
            quantity_in_words(v, site.units),
            v.party or None,
            shown(v.entered, site),
            v.who or f"source {v.source}",
        )
        for v in found
    )
    return as_table(("VERSION", "START", "END", "FROM", "TO", "QUANTITY", "PARTY", "ENTERED", "BY"), rows)


def entered(outcome: EnteredView) -> Iterator[str]:
    yield f"{entered_in_words(outcome)}."
    yield from (printable(f"  {row.where}: {row.reason}") for row in outcome.rejected)
