"""Streams that stay open over a reload: a Sparkplug host that reconnects must wait for the next birth."""

from connectors.layout import ReadingsSettings
from connectors.sources.base import StreamSettings, StreamSource
from connectors.sources.registry import open_source
from monitor.config.site import Site


class KeptStreams:
    def __init__(self) -> None:
        self._open: dict[str, tuple[StreamSettings, ReadingsSettings, StreamSource]] = {}

    def keep_only(self, site: Site) -> None:
        """Close those that this config has changed or removed."""
        wanted = [(source, site.readings_of(source)) for source in site.reading_sources]
        for name, (settings, layout, source) in list(self._open.items()):
            if (settings, layout) not in wanted:
                source.close()
                del self._open[name]

    def open(self, settings: StreamSettings, layout: ReadingsSettings) -> StreamSource:
        if settings.name not in self._open:
            self._open[settings.name] = settings, layout, open_source(settings, layout)
        return self._open[settings.name][-1]

    def close(self) -> None:
        for *_, source in self._open.values():
            source.close()
