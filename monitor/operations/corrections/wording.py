"""Corrections in words, alike on the pages and in a terminal."""

from connectors.words import counted
from monitor.alerts.wording import measured
from monitor.config.site import Site
from monitor.ingest.readings import Cell
from monitor.operations.times import shown
from monitor.operations.views.corrections import ReadingVersionView, UnjudgedReadingsView

_CAUSES = {
    "late": "that came late",
    "corrected": "with a correction",
    "set_aside": "that came while the asset was set aside",
    "merged": "from a merged asset",
    "damaged": "that came again where the stored ones are damaged",
}
_STAGES = {
    "waiting": "waiting for the daemon",
    "judged": "judged, and waiting to be settled against the tickets",
    "left_out": "left out of scores, alerts and books, as too old. A longer readings.window would mend that",
}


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
    fate = "refused. Restore a backup" if found.cause == "damaged" else _STAGES[found.stage]
    return f"{counted(found.readings, 'reading')} {_CAUSES[found.cause]}, {times}: {fate}."
