"""The kinds of alert on tankwatch's own watch. No model raises them: each lasts while its condition holds."""

from monitor.alerts.rule import AlertKind

SET_ASIDE = AlertKind("set_aside", "Asset set aside", suspect="tankwatch or its config")
UNKEYED = AlertKind("unkeyed", "Messages without keys", suspect="Data link", about_asset=False)
ASSET_LIMIT = AlertKind("asset_limit", "Too many assets", suspect="Data link", about_asset=False)
SOURCE_REMOVED = AlertKind("source_removed", "Source removed", suspect="The config", about_asset=False)
DISK_SPACE = AlertKind("disk_space", "Low disk space", suspect="The store's disk", about_asset=False)

CONDITIONS = (SET_ASIDE, UNKEYED, ASSET_LIMIT, SOURCE_REMOVED, DISK_SPACE)
