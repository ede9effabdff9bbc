"""Readings or tickets as a wide CSV file."""

import time
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import polars as pl

from connectors.errors import UserError
from monitor.config.site import Site
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.intake import TicketIntake
from monitor.ingest.tickets.table import TicketBatch, read_tickets
from monitor.ingest.tickets.ticket import Ticket
from monitor.spreadsheet import as_text, text_column


def _texts(cells: list[str | None]) -> pl.Series:
    return pl.DataFrame({"text": cells}, {"text": pl.String}).select(text_column(pl.col("text"))).to_series()


def _in_utc(times: pl.Series) -> pl.Series:
    return times.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")


def tickets_to_preview(file: Path | None, site: Site) -> TicketBatch:
    """Without a file, those of the site's sources."""
    if file:
        return read_tickets(file, site)
    if not site.ticket_sources:
        raise UserError("no source has `carries: movements`; add one, or name a FILE of tickets")
    batches = [TicketIntake(site, source).look(time.time_ns() // 1000) for source in site.ticket_sources]
    return TicketBatch(
        [ticket for batch in batches for ticket in batch.tickets],
        [row for batch in batches for row in batch.rejected],
    )


def tickets_csv(tickets: Sequence[Ticket]) -> str:
    columns = {
        "id": _texts([one.id for one in tickets]),
        "start": _in_utc(pl.Series([one.start for one in tickets], dtype=pl.Int64)),
        "end": _in_utc(pl.Series([one.end for one in tickets], dtype=pl.Int64)),
        "from": _texts([one.origin or None for one in tickets]),
        "to": _texts([one.destination or None for one in tickets]),
        "volume_m3": pl.Series([one.volume_m3 for one in tickets], dtype=pl.Float64).round(6),
        "mass_t": pl.Series([one.mass_t for one in tickets], dtype=pl.Float64).round(6),
        "posted": _in_utc(pl.Series([one.posted for one in tickets], dtype=pl.Int64)),
        "party": _texts([one.party or None for one in tickets]),
    }
    return pl.DataFrame(columns).write_csv()


def preview_csv(history: History, site: Site) -> Iterator[str]:
    for chunk, readings in enumerate(history):
        faults = history.words_among_numbers()
        yield readings_csv(readings, site, faults, timed=history.timed, header=not chunk)


def readings_csv(
    readings: Readings, site: Site, faults: Container[int] = (), *, timed: bool = True, header: bool = True
) -> str:
    """`faults` are the fields whose words are no values."""
    names = ["time", "asset", *map(as_text, site.field_names)]
    times = _in_utc(pl.Series(readings.times))
    columns = [times if timed else times.clear(len(times)), _texts(readings.assets.tolist())]
    for at, numbers in enumerate(readings.numbers.T):
        column = pl.Series(numbers).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if readings.words is not None and at not in faults:
            column = column.fill_null(_texts(readings.words[:, at].tolist()))
        columns.append(column)
    return pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(include_header=header)
