"""Times as people enter and read them: in the site's zone."""

from datetime import datetime

from connectors.errors import UserError
from monitor.alerts.wording import when
from monitor.clock import from_datetime
from monitor.config.site import Site

_YEARS = range(1900, 3000)


def entered(moment: datetime | str, site: Site) -> int:
    """A time that carries no zone is in the site's."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment.strip())
        except ValueError:
            raise UserError(f"{moment!r:.60} is not a time; write it like 2025-03-31 14:00") from None
    if moment.year not in _YEARS:
        raise UserError(f"check the year of {moment.isoformat(' ', 'minutes')}")
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=site.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise UserError(
                f"the clocks change at {moment:%Y-%m-%d %H:%M} in {moment.tzinfo}; "
                f"choose another time, or add the offset, as in {moment.isoformat(' ', 'minutes')}"
            )
    return from_datetime(moment)


def shown(time: int | None, site: Site) -> str:
    return when(time, site.zone)
