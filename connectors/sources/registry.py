"""Every type of source. A new source is one file and one entry here."""

from connectors.sources.base import PolledSettings, StreamSettings

AnySource = PolledSettings | StreamSettings
