"""Corrections in words, and as lines of text for a terminal."""

from collections.abc import Iterator, Sequence

from connectors.words import counted, printable
from monitor.alerts.wording import measured
from monitor.config.site import Site
from monitor.ingest.readings import Cell
from monitor.operations.correction_views import (
    AmendedView,
    CorrectionsView,
    ReadingVersionView,
    UnjudgedReadingsView,
)
from monitor.operations.plain import as_table
from monitor.operations.times import shown

_CAUSES = {
    "late": "that came late",
    "corrected": "with a correction",
    "set_aside": "that came while the asset was set aside",
    "merged": "from a merged asset",
}
_STAGES = {
    "waiting": "waiting for the daemon",
    "judged": "judged, and waiting to be settled against the tickets",
    "left_out": "left out of scores, alerts and books, as too old. A longer readings.window would mend that",
}
_CHANGES_LISTED = 10


def value_in_words(site: Site, asset: str, field: str, value: Cell) -> str:
    return "empty" if value is None else measured(value, site.unit_of(field, asset), 7)


def change_in_words(site: Site, asset: str, version: ReadingVersionView) -> str:
    if all(value is None for value in version.values.values()):
        return "struck"
    return "; ".join(
        f"{field} from {value_in_words(site, asset, field, old)} "
        f"to {value_in_words(site, asset, field, version.values[field])}"
        for field, old in version.changed.items()
    )


def author(version: ReadingVersionView) -> str:
    return version.who or (f"source {version.source}" if version.source else "as first read")


def unjudged_in_words(site: Site, found: UnjudgedReadingsView) -> str:
    first, last = shown(found.first, site), shown(found.last, site)
    times = f"at {first}" if first == last else f"from {first} to {last}"
    return f"{counted(found.readings, 'reading')} {_CAUSES[found.cause]}, {times}: {_STAGES[found.stage]}."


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
