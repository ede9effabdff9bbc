"""The asset that a rule speaks about, and the words it has for its fields and times."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from monitor.alerts.incident import Evidence
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.clock import to_datetime


def amount(value: float) -> str:
    """Three significant digits, without an exponent."""
    size = abs(value)
    return f"{value:,.{0 if size >= 99.5 else 1 if size >= 9.95 else 2 if size >= 0.0995 else 3}f}"


def spelled(value: float | str | None) -> str:
    return "nothing" if value is None else value if isinstance(value, str) else f"{value:.6g}"


def against_expected(evidence: Evidence) -> str:
    return f"{evidence.field} is {spelled(evidence.observed)} (expected {spelled(evidence.expected)})"


@dataclass(frozen=True)
class Subject:
    asset: str
    layout: Layout
    encoding: Encoding
    zone: ZoneInfo

    def when(self, time: int) -> str:
        try:
            return to_datetime(time).astimezone(self.zone).strftime("%Y-%m-%d %H:%M %Z")
        except OverflowError:  # the first or last day of the calendar, in another zone
            return to_datetime(time).strftime("%Y-%m-%d %H:%M %Z")

    def evidence(self, column: int, observed: float, expected: float) -> Evidence:
        field, decode = self.layout.fields[column], self.encoding.decode
        return Evidence(
            self.layout.instance_of(column), field, decode(column, observed), decode(column, expected)
        )
