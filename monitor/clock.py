"""Times are whole microseconds since 1970, UTC, everywhere inside tankwatch."""

from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Before every time.
NEVER = -(2**63)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def span(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1)


def from_datetime(moment: datetime) -> int:
    return span(moment - _EPOCH)


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(time))


def iso(time: int) -> str:
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def in_words(length: float) -> str:
    """A length of time, rounded as a person would say it."""
    for unit, name in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if length >= 2 * unit:
            return f"{length / unit:.0f} {name}"
    return f"{length / SECOND:.0f} s"
