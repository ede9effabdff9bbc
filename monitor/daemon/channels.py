"""The outbox channels that a config has."""

from monitor.config.site import Site
from monitor.daemon.notifications.routing import channel_of
from monitor.store import outbox


def channels_of(site: Site) -> list[str]:
    influxdb = [outbox.INFLUXDB] if site.outputs.influxdb else []
    return influxdb + [channel_of(notification) for notification in site.notifications]
