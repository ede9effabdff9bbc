"""Which channels hear of which changes."""

from collections.abc import Mapping

from monitor.alerts.conditions import CONDITIONS
from monitor.alerts.incident import Kind, Priority
from monitor.alerts.registry import is_about_asset
from monitor.alerts.rules.silence import is_source_silence
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.store.outbox import NOTIFY

_CONDITIONS = frozenset(kind.name for kind in CONDITIONS)


def channel_of(notification: AnyNotification) -> str:
    return NOTIFY + notification.name


def carries(
    site: Site,
    former: Mapping[str, str],
    channel: AnyNotification,
    asset: str,
    kind: Kind,
    priority: Priority,
) -> bool:
    """Trouble with the watch itself that no channel's filters let through at once goes to them all.

    `former` has the asset of each former name, by which a channel may still know it.
    """
    if priority not in channel.priorities:
        return False
    if _lets_through(site, former, channel, asset, kind, priority):
        return True
    if channel.escalate_after or not (kind in _CONDITIONS or is_source_silence(kind, priority)):
        return False
    at_once = (one for one in site.notifications if priority in one.priorities and not one.escalate_after)
    return not any(_lets_through(site, former, one, asset, kind, priority) for one in at_once)


def _lets_through(
    site: Site,
    former: Mapping[str, str],
    channel: AnyNotification,
    asset: str,
    kind: Kind,
    priority: Priority,
) -> bool:
    if channel.kinds and kind not in channel.kinds:
        return False
    # A silent source or a full disk concerns every asset.
    if not (channel.assets or channel.groups) or not is_about_asset(kind, priority):
        return True
    named = {*(former.get(name, name) for name in channel.assets or ()), *(channel.groups or ())}
    return not named.isdisjoint((asset, site.pool_of(asset), *site.tanks_in(asset)))
