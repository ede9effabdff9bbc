"""Settings of the file source."""

from typing import Literal

from connectors.settings import ConfigPath, Name
from connectors.sources.base import PolledSettings


class FileSettings(PolledSettings):
    """A file that grows, or a folder that exports arrive in."""

    can_carry_tickets = True

    type: Literal["file"]
    name: Name = "file"
    """Keys the stored position."""
    path: ConfigPath
    """A file, a folder, or a pattern such as `exports/**/*.csv`. Hidden files and names that end in `.tmp` or
    `.part` are passed over."""
