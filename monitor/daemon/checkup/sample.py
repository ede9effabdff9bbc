"""What a source gives when it is tried, as the daemon would understand it. Nothing is consumed or stored."""

from contextlib import closing
from typing import NamedTuple

from connectors.formats.decoded import Decoded
from connectors.formats.names import listed
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, PolledSettings
from connectors.sources.registry import AnySource, open_source
from monitor.config.site import Site
from monitor.daemon.feeds.namesakes import Namesakes
from monitor.ingest.cells import Cells, coded
from monitor.ingest.intake import Intake
from monitor.ingest.readings import Readings
from monitor.ingest.tags import TagMap
from monitor.ingest.tally import ProblemTally
from monitor.store.database import now


class Sample(NamedTuple):
    readings: Readings
    notes: list[str]


def sample_of(site: Site, settings: AnySource) -> Sample:
    """The first batch of a polled source, or what a stream brings in a moment."""
    layout = site.readings_of(settings)
    if isinstance(settings, PolledSettings):
        with closing(open_source(settings, layout)) as polled:
            batch = next(iter(polled.read(None)), None)
        return understood(site, layout, Decoded(batch.table, batch.unreadable) if batch else None)
    with closing(open_source(settings, layout)) as stream:
        found = stream.check()
    readings, notes = understood(site, layout, found.sample)
    return Sample(readings, [*filter(None, (found.summary, found.outage)), *notes])


def understood(site: Site, layout: ReadingsSettings, rows: Decoded | None) -> Sample:
    if rows is None:
        return Sample(Readings.empty(len(site.field_names)), [])
    batch = Namesakes(site, layout).without(Batch(rows.table, None, rows.unreadable))
    rows = Decoded(batch.table, batch.unreadable)
    intake, tally = Intake(site, layout), ProblemTally()
    parts = [intake.take(rows.table, now()), intake.flush(None)]
    tally.set_aside(rows.unreadable)
    for part in parts:
        tally.set_aside(part.rejected)
        tally.bad_cells.update(part.bad_cells)
    notes = tally.lines()
    if layout.tag:
        tags, (names, _) = TagMap(site, layout), coded(Cells(rows.table).or_empty(layout.tag))
        if unused := [name for name in names if name and not tags.find(name)]:
            notes.append(f"readings.tags leads to no field from: {listed(unused)}")
    return Sample(Readings.join([part.readings for part in parts]), notes)
