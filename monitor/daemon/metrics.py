"""The daemon's own figures, for Prometheus and for the heartbeat in InfluxDB."""

from collections import defaultdict

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, Summary

from monitor.daemon.channels import channels_of
from monitor.daemon.work import Work
from monitor.operations.coverage import coverage_by_asset
from monitor.store import assets, incidents, outbox
from monitor.store.amending import amendments
from monitor.store.store import Store

_PREFIX = "tankwatch"


class Metrics:
    """Counters are this process's own, and last through a reload."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.readings = self._counter("readings", "Readings stored.", "source")
        self.late = self._counter("late_readings", "Readings that came after a later one.", "source")
        self.corrected = self._counter(
            "corrected_readings", "Readings that came again with other values.", "source"
        )
        self.duplicates = self._counter("duplicate_readings", "Readings ignored as already stored.", "source")
        self.rejected = self._counter("rejected_readings", "Rows and messages set aside.", "source")
        self.bad_cells = self._counter("bad_cells", "Cells that became missing values.", "source")
        self.tickets = self._counter("tickets", "Versions of tickets stored.", "source")
        self.partition_changes = self._counter(
            "partition_changes", "Times an asset came on another partition.", "source"
        )
        self.refused_points = self._counter("refused_points", "Points that InfluxDB refused.")
        self.refits = self._counter("refits", "References fitted anew, and models rebuilt.")
        self.lag = self._gauge("lag_messages", "Messages waiting in this worker's partitions.", "source")
        self.last_poll = self._gauge(
            "last_poll_timestamp_seconds", "When the source last answered.", "source"
        )
        self.failing = self._gauge("failing", "1 while a source, output or job is failing.", "part")
        self.outbox = self._gauge("outbox_depth", "Messages waiting to go out.", "channel")
        self.assets = self._gauge("assets", "Assets in the store.")
        self.open_alerts = self._gauge("open_alerts", "Open incidents in the store.")
        self.left_out = self._gauge("left_out_readings", "Late and corrected readings that cannot be judged.")
        self.coverage = self._gauge(
            "coverage_ratio", "Share of the last day that was really judged.", "asset"
        )
        self.commit_seconds = Summary(
            "commit_seconds", "Time spent storing.", namespace=_PREFIX, registry=self.registry
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, _PREFIX, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, _PREFIX, registry=self.registry)

    def count(self, work: Work) -> None:
        self.refits.inc(len(work.refits))
        if work.series is not None:
            self.readings.labels(work.source).inc(len(work.series))
            self.late.labels(work.source).inc(int(work.series.late.sum()))
            corrected = (one.readings for one in work.amendments if one.cause == "corrected")
            self.corrected.labels(work.source).inc(sum(corrected))
            self.rejected.labels(work.source).inc(len(work.rejected))
            self.bad_cells.labels(work.source).inc(sum(one.cells for one in work.bad_cells))

    def refresh(self, store: Store) -> None:
        """The figures that all workers share."""
        with store.reading() as connection:
            depths = dict.fromkeys(channels_of(store.site), 0) | outbox.depths(connection)
            self.assets.set(assets.count(connection, store.listed))
            self.open_alerts.set(incidents.count_open(connection))
            self.left_out.set(
                sum(one.readings for one in amendments.tallies(connection) if one.stage == "left_out")
            )
        for gauge, values in ((self.outbox, depths), (self.coverage, coverage_by_asset(store))):
            gauge.clear()
            for label, value in values.items():
                gauge.labels(label).set(value)

    def totals(self) -> dict[str, float]:
        """Each figure summed over its labels, without shares and points in time."""
        totals: dict[str, float] = defaultdict(float)
        for family in self.registry.collect():
            for sample in family.samples:
                if not sample.name.endswith(("_created", "_ratio", "_timestamp_seconds", "_time_seconds")):
                    totals[sample.name.removeprefix(f"{_PREFIX}_")] += sample.value
        return totals
