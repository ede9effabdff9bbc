"""What only a whole file can tell: the order of its times, its stray ones, and what each field holds."""

from collections import Counter

import numpy as np
import polars as pl

from connectors.errors import UserError
from connectors.formats.files import Origin, encoding_of, read_file
from connectors.formats.times import TimeKind, possible_orders, read_times
from connectors.layout import DateOrder, ReadingsSettings
from monitor.arrays import Bools
from monitor.clock import DAY, span
from monitor.config.sections import MAX_ASSETS
from monitor.ingest.cells import Cells, coded
from monitor.ingest.cleaning import time_cells

# An island of this few different times, half a year from any other, is a typing error.
_STRAY_TIMES = 3
# A small island of any number of times, this many days from the largest, is a clock that was set wrong.
_STRAY_DAYS = 3650


def proven_date_order(path: Origin, layout: ReadingsSettings) -> DateOrder:
    """The only order that makes dates of the file's times."""
    dates: dict[str, None] = {}
    if layout.ticket_columns:
        layout = layout.model_copy(update={"encoding": encoding_of(path, layout)})
    for part in read_file(path, layout):
        column = time_cells(Cells(part.table), layout)
        open_ones = column.filter(read_times(column, layout).kinds == TimeKind.NEEDS_ORDER).cast(pl.String)
        dates |= dict.fromkeys(open_ones.str.extract(r"(\d+\D+\d+\D+\d+)").unique(maintain_order=True))
    (best, most), (_, second) = Counter(possible_orders(dates)).most_common(2)
    # One date alone may be a typing error.
    if most - second < 2 and (second or not most):
        raise UserError(
            f"{path}: the date {next(iter(dates))} can be read in more than one way; set readings.date_order"
            " (for init, --date-order) to dmy, mdy or ymd"
        )
    return best


class Order:
    """Follows each asset's latest time."""

    def __init__(self) -> None:
        self._latest: dict[str, int] = {}
        self.ascending = True
        # Whether an asset's time has been repeated at all, and whether from one table to the next.
        self.repeated = self.straddled = False

    def repeats(self, samples: pl.DataFrame) -> Bools:
        """The rows with the same time as their asset's row before."""
        names, codes = coded(samples["asset"])
        order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
        times, counts = samples["time"].to_numpy()[order], np.bincount(codes)
        ends = np.cumsum(counts)
        before = np.roll(times, 1)
        before[ends - counts] = [self._latest.get(name, -1) for name in names]
        self._latest.update(zip(names, times[ends - 1].tolist(), strict=True))
        if len(self._latest) > MAX_ASSETS:
            raise UserError(
                f"there are more than {MAX_ASSETS:,} assets; check that readings.asset is the right column"
            )
        self.ascending &= bool((times >= before).all())
        self.repeated |= bool((times == before).any())
        self.straddled |= bool((times == before)[ends - counts].any())
        repeats = np.empty(len(times), bool)
        repeats[order] = times == before
        return repeats


class Calendar:
    """The days that hold readings."""

    def __init__(self, layout: ReadingsSettings) -> None:
        self._gap = max(180, 100 * span(layout.every) // DAY)
        self._times: dict[int, set[int]] = {}

    def add(self, samples: pl.DataFrame) -> None:
        times = samples["time"].unique().sort().to_numpy()
        days, starts = np.unique(times // DAY, return_index=True)
        for day, start, end in zip(days.tolist(), starts, [*starts[1:], len(times)], strict=True):
            if len(known := self._times.setdefault(day, set())) <= _STRAY_TIMES:
                known.update(times[start:end][: _STRAY_TIMES + 1].tolist())

    def stray_days(self) -> list[int]:
        days = np.array(sorted(self._times))
        islands = np.split(days, np.flatnonzero(np.diff(days) > self._gap) + 1)
        sizes = [sum(len(self._times[day]) for day in island) for island in islands]
        largest = islands[sizes.index(max(sizes))]
        strays: list[int] = []
        for island, size in zip(islands, sizes, strict=True):
            distance = max(island[0] - largest[-1], largest[0] - island[-1])
            if size <= max(sizes) // 2 and (size <= _STRAY_TIMES or distance > _STRAY_DAYS):
                strays += island.tolist()
        return strays


class Census:
    """How many numbers and words each field holds, by its column."""

    def __init__(self, fields: int) -> None:
        self._fields = fields
        self.numbers, self.words = Counter[int](), Counter[int]()
        self._tagged: dict[str, set[int]] = {}

    def add(self, samples: pl.DataFrame) -> None:
        present = set(samples.columns)
        if "field" not in present:
            for at in range(self._fields):
                self.numbers[at] += int(np.isfinite(samples[f"n{at}"].to_numpy()).sum())
                self.words[at] += samples[f"w{at}"].count() if f"w{at}" in present else 0
            return
        tags = samples.group_by("asset", "field").agg(pl.col("n0").is_not_nan().sum(), pl.col("w0").count())
        for asset, at, numbers, words in tags.rows():
            self._tagged.setdefault(asset, set()).add(at)
            self.numbers[at] += numbers
            self.words[at] += words

    def mostly_words(self, field: int) -> bool:
        return self.words[field] > self.numbers[field]

    def assets_without_tag(self, field: int) -> list[str]:
        return sorted(asset for asset, fields in self._tagged.items() if field not in fields)
