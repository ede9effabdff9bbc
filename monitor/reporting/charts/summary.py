"""One asset's history in a few figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.alerts.incident import Incident
from monitor.alerts.wording import severity
from monitor.reporting.charts.envelope import DETECTABLE
from monitor.reporting.charts.recorder import Trace

_NAMED_SHARES, _LEAST_SHARE = 3, 0.1


@dataclass(frozen=True)
class Outlier:
    time: int
    score: float
    shares: list[tuple[str, float]]
    explanation: str | None


@dataclass(frozen=True)
class AssetSummary:
    trace: Trace
    instances: Sequence[str]
    # Worst first.
    incidents: Sequence[Incident] = ()

    @property
    def rank(self) -> tuple[object, ...]:
        """Sorts the worst first: by the worst incident, and without one by the highest score."""
        return (
            (0, severity(self.incidents[0])) if self.incidents else (1, self.peak is None, -(self.peak or 0))
        )

    @cached_property
    def peak(self) -> float | None:
        highest = float(np.fmax.reduce(self.trace.envelope.score))
        return None if np.isnan(highest) else highest

    @property
    def outliers(self) -> int:
        return int(self.trace.envelope.outliers.sum())

    @property
    def detectable(self) -> float | None:
        """The smallest leak, in m³ a day, that the balance could usually have shown."""
        rates = self.trace.envelope.high[DETECTABLE]
        known = np.sort(rates[np.isfinite(rates)])
        return float(known[len(known) // 2]) if len(known) else None

    def strangest(self, most: int) -> list[Outlier]:
        kept = self.trace.envelope
        return [
            Outlier(int(kept.time[span]), float(kept.score[span]), self._shares(span), kept.explanation[span])
            for span in kept.strangest(most)
        ]

    def _shares(self, span: int) -> list[tuple[str, float]]:
        shares = zip(self.instances, self.trace.envelope.shares[:, span].tolist(), strict=False)
        large = [(name, share) for name, share in shares if share >= _LEAST_SHARE]
        return sorted(large, key=lambda pair: -pair[1])[:_NAMED_SHARES]
