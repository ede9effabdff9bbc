from datetime import date
from zoneinfo import ZoneInfo

import pytest

from monitor.clock import HOUR, iso
from monitor.reporting.reconciliation.periods import Period


@pytest.mark.parametrize(
    ("zone", "day", "start", "hours"),
    [
        ("Europe/Amsterdam", date(2025, 3, 30), "2025-03-29T23:00:00Z", 23),
        ("Europe/Amsterdam", date(2025, 10, 26), "2025-10-25T22:00:00Z", 25),
        # Here the clocks skip midnight itself.
        ("America/Santiago", date(2025, 9, 7), "2025-09-07T04:00:00Z", 23),
        ("Asia/Kolkata", date(2025, 1, 1), "2024-12-31T18:30:00Z", 24),
    ],
)
def test_a_day_follows_the_sites_clocks(zone, day, start, hours):
    period = Period.holding("daily", day, ZoneInfo(zone))
    assert (iso(period.start), period.end - period.start) == (start, hours * HOUR)
    assert Period.at("daily", period.start, period.zone) == period
    assert Period.at("daily", period.start - 1, period.zone) == period.previous()


def test_months_follow_one_another():
    january = Period.holding("monthly", date(2024, 1, 31), ZoneInfo("UTC"))
    assert [one.label for one in (january.previous(), january.next(), january.next().next())] == [
        "2023-12",
        "2024-02",
        "2024-03",
    ]
