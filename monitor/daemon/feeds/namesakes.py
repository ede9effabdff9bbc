"""Topics that end alike, such as north/T1/level and south/T1/level, and would be taken for one tank."""

from collections import defaultdict
from dataclasses import replace

from connectors.formats.names import listed
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch
from connectors.sources.mqtt.settings import LAST_TWO_LEVELS
from monitor.config.site import Site
from monitor.ingest.tags import TagMap

_REASON = "these lead to the same asset and field, so none is read; tell them apart in readings.tags"


class Namesakes:
    """Only where the config leaves `tags` out. Whoever writes it may mean two tags for one field."""

    def __init__(self, site: Site, layout: ReadingsSettings) -> None:
        self._column = str(layout.tag)
        self._map = TagMap(site, layout) if layout.tag and layout.tags == LAST_TWO_LEVELS else None
        self._tags: dict[tuple[str | None, int], set[str]] = defaultdict(set)
        self._refused: set[str] = set()

    def without(self, batch: Batch) -> Batch:
        table, new = batch.table, set[str]()
        if self._map and table.height:
            for tag in table[self._column].unique():
                if target := self._map.find(tag):
                    (tags := self._tags[target]).add(tag)
                    new |= tags - self._refused if len(tags) > 1 else set()
            self._refused |= new
            table = table.filter(~table[self._column].is_in(list(self._refused))) if self._refused else table
        if not self._refused:
            return batch
        notes = [Unreadable(listed(sorted(new)), _REASON, "")] if new else []
        outage = "; ".join(filter(None, (f"{listed(sorted(self._refused))}: {_REASON}", batch.outage)))
        return replace(batch, table=table, unreadable=[*notes, *batch.unreadable], outage=outage)
