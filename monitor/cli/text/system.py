"""The health of the sources, the store and the outputs, and the tokens of programs."""

from collections.abc import Iterable, Iterator, Sequence

from connectors.words import printable
from monitor.cli.text.layout import as_table, sections
from monitor.config.site import Site
from monitor.operations.times import shown
from monitor.operations.tokens import TokenView
from monitor.operations.views.system import SystemView
from monitor.operations.wording import amended_in_words, room_in_words, share_in_words


def system(found: SystemView, site: Site) -> Iterator[str]:
    parts: dict[str, Iterable[str]] = {
        "Sources": as_table(
            ("SOURCE", "LAST ANSWERED", "FAILING SINCE", "DETAILS"),
            (
                (s.name, shown(s.last_poll, site), shown(s.failing_since, site), s.error or s.warning)
                for s in found.sources
            ),
        ),
        "Store": [printable(room_in_words(found.store))],
        "Share of the last day in which each asset was judged": as_table(
            ("ASSET", "JUDGED"), ((c.asset, share_in_words(c.coverage)) for c in found.coverage), ["JUDGED"]
        ),
        "Late and corrected readings": as_table(
            ("ASSET", "READINGS", "FROM", "TO", "STATE"),
            (
                (a.asset, a.readings, shown(a.first, site), shown(a.last, site), amended_in_words(a))
                for a in found.amended
            ),
        ),
        "Outbox": as_table(
            ("CHANNEL", "WAITING", "OLDEST"),
            ((c.channel, c.waiting, shown(c.oldest, site)) for c in found.outbox),
        ),
        "Cells that became missing values, and rows deleted at the source": as_table(
            ("SOURCE", "ASSET", "FIELD", "CELLS", "REASON", "LATEST"),
            (
                (
                    b.source,
                    b.asset or None,
                    b.field or "whole rows",
                    b.cells,
                    b.reason,
                    f"{b.place}: {b.text[:40]}" if b.place else None,
                )
                for b in found.bad_cells
            ),
        ),
        "Rejected readings and messages": as_table(
            ("WHEN", "SOURCE", "WHERE", "REASON"),
            ((shown(r.time, site), r.source, r.place, r.reason) for r in found.rejected),
        ),
        "Learning": map(printable, found.learning),
    }
    return sections(parts)


def _expiry(token: TokenView, site: Site) -> str:
    return "Never" if token.expires is None else shown(token.expires, site) + ", expired" * token.expired


def tokens(found: Sequence[TokenView], site: Site) -> Iterator[str]:
    rows = ((one.name, one.role, shown(one.issued, site), one.who, _expiry(one, site)) for one in found)
    return as_table(("NAME", "ROLE", "ISSUED", "BY", "EXPIRES"), rows)
