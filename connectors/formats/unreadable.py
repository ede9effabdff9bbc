"""What is kept of a row that could not be used."""

from dataclasses import dataclass

# How much of a row that is set aside is kept, to show what it was.
EXCERPT = 500


@dataclass(frozen=True)
class Unreadable:
    """A row or message that was set aside."""

    where: str
    reason: str
    text: str
