"""A reading's versions, and corrections."""

from collections.abc import Iterator, Sequence

from connectors.words import printable
from monitor.cli.text.layout import as_table
from monitor.config.site import Site
from monitor.operations.corrections.wording import author, change_in_words, unjudged_in_words, value_in_words
from monitor.operations.times import shown
from monitor.operations.views.corrections import AmendedView, CorrectionsView, ReadingVersionView

_CHANGES_LISTED = 10


def versions(found: Sequence[ReadingVersionView], site: Site, asset: str) -> Iterator[str]:
    rows = (
        (
            one.version,
            shown(one.entered, site),
            author(one),
            *(value_in_words(site, asset, field, value) for field, value in one.values.items()),
            one.note,
        )
        for one in found
    )
    return as_table(("VERSION", "ENTERED", "BY", *site.field_names, "NOTE"), rows)


def corrections(found: CorrectionsView, site: Site) -> Iterator[str]:
    rows = (
        (
            shown(one.time, site),
            shown(one.entered, site),
            author(one),
            change_in_words(site, found.asset, one),
            one.note,
        )
        for one in found.corrected
    )
    yield from as_table(("READING", "ENTERED", "BY", "CHANGE", "NOTE"), rows)
    yield from (unjudged_in_words(site, one) for one in found.unjudged)


def amended(outcome: AmendedView, site: Site) -> Iterator[str]:
    for one in outcome.versions[:_CHANGES_LISTED]:
        change = change_in_words(site, outcome.asset, one)
        yield printable(f"{outcome.asset} at {shown(one.time, site)}, version {one.version}: {change}.")
    if more := outcome.versions[_CHANGES_LISTED:]:
        yield f"And {len(more):,} more, up to {shown(more[-1].time, site)}."
    yield printable(outcome.message)
