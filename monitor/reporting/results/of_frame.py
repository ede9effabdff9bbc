"""Replay a pandas or polars frame into frames of the same kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from connectors.errors import UserError
from connectors.formats.files import Origin
from connectors.formats.frames import frame_of, is_frame, is_pandas, to_pandas
from monitor.arrays import Ints
from monitor.config.loader import load_site, site_of
from monitor.config.site import Site
from monitor.reporting.results.alerts_table import alerts_table
from monitor.reporting.results.movements_table import movements_table, rejected_table
from monitor.reporting.results.replaying import Replaying
from monitor.reporting.results.scores_table import scores_of_batch

AnyFrame = TypeVar("AnyFrame")


@dataclass(frozen=True, eq=False)
class ReplayResult(Generic[AnyFrame]):
    """Each table has the columns of the CSV file of its name. Times are in UTC."""

    scores: AnyFrame
    """A row for each row that came in. Where rows hold tags: a row for each reading, in time order."""
    alerts: AnyFrame
    warnings: list[str]
    """What was wrong with the data, or kept it from being judged."""
    movements: AnyFrame | None = None
    rejected_tickets: AnyFrame | None = None


def replay(
    frame: AnyFrame, config: Mapping[str, Any] | str | PathLike[str], *, tickets: Any = None
) -> ReplayResult[AnyFrame]:
    """Judge each reading of a pandas or polars `frame` from its past alone, as `tankwatch replay` does.

    `config` is a site's YAML file, or its keys as a dict. `tickets` is a frame or a file.
    A mistake in any of them raises a `ValueError` that names its cure.
    """
    if not is_frame(frame):
        raise TypeError(f"frame must be a pandas or polars DataFrame, not {type(frame).__name__}")
    if not isinstance(config, Mapping | str | PathLike):
        raise TypeError(f"config must be a dict or the path of a YAML file, not {type(config).__name__}")
    try:
        site = site_of(config) if isinstance(config, Mapping) else load_site(Path(config))
        return _replay(frame, site, _tickets(tickets))
    except UserError as error:
        raise ValueError(str(error)) from None


def _tickets(tickets: object) -> Origin | None:
    if isinstance(tickets, str | PathLike):
        return Path(tickets)
    if tickets is not None and not is_frame(tickets):
        raise TypeError(f"tickets must be a DataFrame or the path of a file, not {type(tickets).__name__}")
    return None if tickets is None else frame_of("tickets", tickets)


def _replay(frame: Any, site: Site, tickets: Origin | None) -> ReplayResult[Any]:
    def as_given(table: pl.DataFrame) -> Any:
        table = table.with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))
        return to_pandas(table) if is_pandas(frame) else table

    replaying = Replaying(frame_of("frame", frame, site.readings.time), site, tickets)
    table = pl.concat([scores_of_batch(site.instance_names, parts) for parts in replaying.run()])
    if site.readings.tagged:
        scores = as_given(table)
    else:
        scores = as_given(_in_input_order(table, np.concatenate(replaying.history.positions), len(frame)))
        if is_pandas(frame):
            # pandas cannot sort or group by a name that is both a column and a level of the index.
            names = [None if name in table.columns else name for name in frame.index.names]
            scores.index = frame.index.set_names(names)
    incidents, notes, warnings, movements, rejected = replaying.findings("tickets=FRAME")
    paperwork = [] if movements is None else [movements_table(movements), rejected_table(rejected)]
    return ReplayResult(
        scores, as_given(alerts_table(incidents)), notes + warnings, *map(as_given, paperwork)
    )


def _in_input_order(scores: pl.DataFrame, positions: Ints, rows: int) -> pl.DataFrame:
    """A row that was set aside, or is a duplicate, stays empty."""
    source = np.full(rows, len(scores))
    source[positions] = np.arange(len(scores))
    return pl.concat([scores, scores.clear(1)])[source].with_columns(pl.col("outlier").fill_null(0))
