"""Maintenance windows."""

from collections.abc import Iterator, Sequence

from monitor.cli.text.layout import as_table
from monitor.config.site import Site
from monitor.operations.times import shown
from monitor.operations.views.incidents import MaintenanceView
from monitor.operations.wording import until_in_words


def window_table(found: Sequence[MaintenanceView], site: Site) -> Iterator[str]:
    rows = (
        (
            one.id,
            one.asset,
            "out of service" if one.out_of_service else "maintenance",
            one.state,
            shown(one.start, site),
            until_in_words(one.end, site),
            one.who,
            one.reason,
        )
        for one in found
    )
    return as_table(("NUMBER", "ASSET", "TYPE", "STATE", "FROM", "UNTIL", "WHO", "REASON"), rows)
