import json
from itertools import islice

from connectors.layout import ReadingsSettings
from connectors.sources.registry import open_source


class Poller:
    """Asks a source as the daemon does, with the position passed through JSON."""

    def __init__(self, settings, **layout):
        self.layout = ReadingsSettings(**{"time": "time", "asset": "tank", **layout})
        self.source = open_source(settings, self.layout)
        self.position, self.batches = None, []

    def poll(self, most=None):
        self.batches = list(islice(self.source.read(self.position), most))
        if self.batches:
            self.position = json.loads(json.dumps(self.batches[-1].position))
        return [row for batch in self.batches for row in batch.table.to_dicts()]

    def column(self, name):
        return [row[name] for row in self.poll()]

    @property
    def problems(self):
        return [f"{row.where}: {row.reason}" for batch in self.batches for row in batch.unreadable]
