"""Scan a file into a folder of results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from connectors.words import some_of
from monitor.anomaly.batch import MIN_ROWS
from monitor.arrays import Floats, Ints
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.engine.scan import scan
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.reporting.charts.history_report import HistoryReport
from monitor.reporting.results.folder import REPORT, SCORES, Summary, drafts_for
from monitor.reporting.results.scores_table import append_scores, scores_table


def scan_file(
    file: Path,
    site: Site,
    out: Path,
    *,
    published: bool = False,
    advance: Callable[[int], None] | None = None,
) -> Summary:
    """`advance` is told of the work done, which adds up to the file's size."""
    history = History(file, site, need_time=False)
    readings = Readings.join(list(history))
    with_balance = history.timed and not published
    assets = dict(rows_by_asset(readings.assets))
    scores = Scores.blank(len(readings), len(site.instance_names))
    with drafts_for(out, file) as drafts:
        for rows, part in scan(site, readings, assets, published=published, with_balance=with_balance):
            scores.place(rows, part)
            if advance:
                advance(file.stat().st_size * len(rows) // len(readings))
        notes = history.notes()
        if unscored := [asset for asset, rows in assets.items() if np.isnan(scores.score[rows]).all()]:
            notes.append(
                f"{some_of(unscored)}: not scored, because that takes {MIN_ROWS} readings with values"
            )
        with (drafts / SCORES).open("wb") as scores_file:
            instances = site.instance_names if with_balance else tuple(site.instances)
            append_scores(scores_file, scores_table(instances, readings, scores, timed=history.timed))
        report = HistoryReport(site, f"Scan of {file.name}")
        report.add(readings, replace(scores, score=_against_the_edge(scores, assets.values())))
        report.write(drafts / REPORT, notes=notes, timed=history.timed)
    return Summary(out, len(readings), len(assets), int(scores.outlier.sum()), notes=notes)


def _against_the_edge(scores: Scores, assets: Iterable[Ints]) -> Floats:
    """The plots put the edge of the outlier domain at 1."""
    relative = scores.score.copy()
    for rows in assets:
        if (inside := scores.outlier[rows]).any():
            relative[rows] /= scores.score[rows][inside].min()
    return relative
