"""The envelopes of any number of readings and assets, in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.ingest.grouping import asset_codes
from monitor.ingest.readings import Readings
from monitor.reporting.charts.envelope import Envelope

_MOST_FIELDS = 64
_MOST_SPANS_EACH = 4096
# Numbers kept over all assets, and again as many waiting to be merged.
_MOST_CELLS = 3_000_000


@dataclass(frozen=True)
class Trace:
    """What is left of one asset's history."""

    asset: str
    readings: int
    fields: tuple[str, ...]
    envelope: Envelope


class Recorder:
    def __init__(self, site: Site, wanted: Iterable[str] = ()) -> None:
        """`wanted` fields are kept even where a site has too many to keep all."""
        names = dict.fromkeys([*wanted, *site.inventory_fields, *site.bag_fields])
        self._fields = tuple(name for name in names if name in site.field_names)[:_MOST_FIELDS]
        self._columns = [site.field_names.index(name) for name in self._fields]
        self._budget = _MOST_CELLS // (2 * len(self._fields) + len(site.instance_names) + 20)
        self._codes: dict[str, int] = {}
        self._seen: Ints = np.zeros(0, np.int64)
        self._kept: list[Envelope] = []
        self._waiting: list[Envelope] = []

    def add(self, readings: Readings, scores: Scores) -> None:
        """Each asset's readings must come in time order."""
        if not len(readings):
            return
        names, own = asset_codes(readings.assets)
        codes = np.array([self._codes.setdefault(name, len(self._codes)) for name in names])[own]
        fields = readings.numbers[:, self._columns]
        envelope = Envelope.of(codes, self._count(codes), readings.times, fields, scores)
        self._waiting.append(self._merge(envelope))
        if sum(map(len, self._waiting)) > self._budget:
            self._settle()

    def _count(self, codes: Ints) -> Ints:
        """Count the readings in, and return each one's ordinal within its asset."""
        counts = np.bincount(codes, minlength=len(self._codes))
        before = np.pad(self._seen, (0, len(counts) - len(self._seen)))
        self._seen = before + counts
        order, ordinals = np.argsort(codes, kind="stable"), np.empty_like(codes)
        ordinals[order] = np.arange(len(codes)) + np.repeat(self._seen - counts.cumsum(), counts)
        return ordinals

    def _merge(self, envelope: Envelope) -> Envelope:
        # Strides are powers of two and only grow, so the spans do not depend on how readings were batched.
        most = min(max(self._budget // len(self._codes), 1), _MOST_SPANS_EACH)
        strides = 1 << np.ceil(np.log2(np.maximum(self._seen / most, 1))).astype(np.int64)
        return envelope.merged(strides[envelope.asset])

    def _settle(self) -> None:
        if self._waiting:
            whole = Envelope.join(self._kept + self._waiting)
            self._kept, self._waiting = [], []
            self._kept = [self._merge(whole)]

    def traces(self) -> Iterator[Trace]:
        self._settle()
        for whole in self._kept:
            bounds = pairwise(np.searchsorted(whole.asset, np.arange(len(self._codes) + 1)).tolist())
            for asset, seen, (first, last) in zip(self._codes, self._seen.tolist(), bounds, strict=True):
                yield Trace(asset, seen, self._fields, whole[first:last])
