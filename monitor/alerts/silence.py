"""An asset, or a whole source, that has stopped reporting."""

from monitor.alerts.incident import Incident, Kind, Priority
from monitor.clock import MINUTE, in_words

# One or two lost readings are everyday noise on a plant network.
_MISSED_READINGS = 3
_LEAST_PATIENCE = 5 * MINUTE
# It is also what tells a source's silence from that of an asset with the same name.
SOURCE_PRIORITY: Priority = "high"


def patience(every: int) -> int:
    """A gap longer than this is silence."""
    return max((2 * _MISSED_READINGS + 1) * every // 2, _LEAST_PATIENCE)


def asset_silence(asset: str, last_time: int, raised: int) -> Incident:
    gap = in_words(raised - last_time)
    message = f"No reading for {gap}. Check its instruments and their link to the collector."
    return Incident(asset, "silence", "medium", last_time, raised, message)


def source_silence(name: str, assets: int, last_time: int, raised: int) -> Incident:
    which = f"any of its {assets} assets" if assets > 1 else "its only asset in service"
    message = (
        f"No reading from {which} for {in_words(raised - last_time)}, "
        "so none is being watched. Check the collector and the connection to it."
    )
    return Incident(name, "silence", SOURCE_PRIORITY, last_time, raised, message)


def is_source_silence(kind: Kind, priority: Priority) -> bool:
    return kind == "silence" and priority == SOURCE_PRIORITY
