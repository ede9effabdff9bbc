"""The asset that a rule speaks about, and the words it has for its fields and times."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from monitor.alerts.incident import Evidence
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.clock import to_datetime
from monitor.config.display import DisplayUnit, UnitSettings
from monitor.config.site import Site


def spelled(value: float | str | None) -> str:
    return "nothing" if value is None else value if isinstance(value, str) else f"{value:.6g}"


def dated(time: int, zone: ZoneInfo) -> str:
    try:
        return to_datetime(time).astimezone(zone).strftime("%Y-%m-%d %H:%M %Z")
    except OverflowError:  # the first or last day of the calendar, in another zone
        return to_datetime(time).strftime("%Y-%m-%d %H:%M %Z")


@dataclass(frozen=True)
class Subject:
    asset: str
    layout: Layout
    encoding: Encoding
    site: Site
    _field_units: dict[str, DisplayUnit | None] = field(default_factory=dict, init=False, compare=False)

    @property
    def units(self) -> UnitSettings:
        return self.site.units

    def spelled(self, field: str, value: float | str | None) -> str:
        """A field's value, with its unit if it has one."""
        if field not in self._field_units:
            self._field_units[field] = self.site.unit_of(field, self.asset)
        unit = self._field_units[field]
        return (
            spelled(value) if unit is None or value is None or isinstance(value, str) else unit.in_full(value)
        )

    def against_expected(self, evidence: Evidence) -> str:
        observed, expected = (self.spelled(evidence.field, v) for v in (evidence.observed, evidence.expected))
        if observed == expected:
            return f"{evidence.field} is back at {observed} after straying"
        return f"{evidence.field} is {observed} (expected {expected})"

    def when(self, time: int) -> str:
        return dated(time, self.site.zone)

    def evidence(self, column: int, observed: float, expected: float) -> Evidence:
        field, decode = self.layout.fields[column], self.encoding.decode
        return Evidence(
            self.layout.instance_of(column), field, decode(column, observed), decode(column, expected)
        )
