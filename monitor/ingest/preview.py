"""Readings as a wide CSV file."""

from collections.abc import Iterator

import polars as pl

from monitor.config.site import Site
from monitor.ingest.history import History
from monitor.spreadsheet import as_text, text_column


def _texts(cells: list[str | None]) -> pl.Series:
    return pl.DataFrame({"text": cells}, {"text": pl.String}).select(text_column(pl.col("text"))).to_series()


def preview_csv(history: History, site: Site) -> Iterator[str]:
    names = ["time", "asset", *map(as_text, site.field_names)]
    for chunk, readings in enumerate(history):
        times = pl.Series(readings.times).cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
        columns = [times if history.timed else times.clear(len(times)), _texts(readings.assets.tolist())]
        faults = history.words_among_numbers()
        for at, numbers in enumerate(readings.numbers.T):
            column = pl.Series(numbers).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
            if readings.words is not None and at not in faults:
                column = column.fill_null(_texts(readings.words[:, at].tolist()))
            columns.append(column)
        yield pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(include_header=not chunk)
