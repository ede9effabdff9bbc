"""The `file` source: a file that grows, or a folder that exports arrive in."""

from typing import Literal

from connectors.layout import ReadingsSettings
from connectors.settings import ConfigPath, Name
from connectors.sources.base import PolledSettings, PolledSource


class FileSettings(PolledSettings):
    """A file that grows, or a folder that exports arrive in."""

    type: Literal["file"]
    name: Name = "file"
    """Keys the stored position."""
    path: ConfigPath
    """A file, a folder, or a pattern such as `exports/**/*.csv`."""

    def open(self, readings: ReadingsSettings) -> PolledSource:
        from connectors.sources.file_reader import FileSource

        return FileSource(self.path, readings)
