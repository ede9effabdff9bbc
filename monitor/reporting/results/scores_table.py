"""`scores.csv`, written a chunk at a time."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from monitor.engine.outcome import Scores
from monitor.engine.replay import Part
from monitor.ingest.grouping import asset_codes
from monitor.ingest.readings import Readings
from monitor.spreadsheet import plain_signs_column, text_column


def scores_table(
    instances: Sequence[str], readings: Readings, scores: Scores, *, timed: bool = True
) -> pl.DataFrame:
    explained = np.flatnonzero(scores.explanations.astype(bool))
    blank = pl.repeat(None, len(readings), dtype=pl.String, eager=True)
    assets, codes = asset_codes(readings.assets)
    columns: dict[str, pl.Series | np.ndarray] = {
        "time": pl.Series(readings.times).cast(pl.Datetime("us")) if timed else blank,
        "asset": pl.Series(assets, dtype=pl.String).gather(codes),
        "score": scores.score,
        "outlier": scores.outlier.view(np.int8),
        **{f"factor_{name}": scores.factors[:, index] for index, name in enumerate(instances)},
        "explanation": blank.clone().scatter(explained, scores.explanations[explained].tolist()),
    }
    series = [pl.Series(name, column, nan_to_null=True) for name, column in columns.items()]
    return pl.DataFrame(series).with_columns(plain_signs_column(pl.col("explanation")))


def scores_of_batch(instances: Sequence[str], parts: Sequence[Part]) -> pl.DataFrame:
    """In the order in which the readings came."""
    table = pl.concat([scores_table(instances, part.readings, part.scores) for part in parts], rechunk=True)
    order = np.empty(table.height, np.uint32)
    order[np.concatenate([part.rows for part in parts])] = np.arange(table.height)
    return table[order]


def append_scores(file: BinaryIO, table: pl.DataFrame) -> None:
    table = table.with_columns(text_column(pl.col("asset")), text_column(pl.col("explanation")))
    if table["time"].dtype == pl.Datetime:
        table = table.with_columns(_spelled(table["time"]))
    table.write_csv(file, include_header=file.tell() == 0)


def _spelled(times: pl.Series) -> pl.Series:
    """Spelling a time takes as long as the rest of its row, and neighbouring rows mostly share theirs."""
    runs = times.rle_id()
    return times.filter(runs.is_first_distinct()).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").gather(runs)
