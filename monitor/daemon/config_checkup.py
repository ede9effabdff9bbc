"""What this config will do to the stored models and open incidents."""

from collections.abc import Iterator

from monitor.config.site import Site
from monitor.daemon.check_result import CheckResult


def check_changes(site: Site) -> Iterator[CheckResult]:
    yield from ()
