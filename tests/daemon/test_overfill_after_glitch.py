"""A gauge's glitch out of service does not hide the overfill that follows it."""

import pytest

from monitor.daemon.jobs.maintenance import tend_windows
from tests.daemon.bench import feed
from tests.daemon.test_limits import LIMITS, Daemon, at, limits_told, readings
from tests.daemon.test_maintenance import window


@pytest.mark.parametrize(("after", "expected"), [(14.9, ["high-high limit"]), (16, [])])
def test_it_is_told_once_the_gauge_is_in_range(tmp_path, after, expected):
    with Daemon(f"sqlite:///{tmp_path}/store.db").store(LIMITS) as store:
        window(store, ["A"], at(2), at(900), True)
        feed(store, readings(store.site, [5, 5, 5, 16, after, after, after]))
        for _ in range(2):
            tend_windows(store, at(7))
        assert limits_told(store) == expected
