"""Batch MIL-LOF over a whole history: each reading is judged against all others of its asset."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from connectors.words import some_of
from monitor.arrays import Floats, Ints
from monitor.bags.encoding import Encoding
from monitor.bags.layout import Layout
from monitor.charts.history_report import HistoryReport
from monitor.config.site import Site
from monitor.core.grouping import rows_by_asset
from monitor.core.outcome import Scores
from monitor.offline.results import REPORT, SCORES, Summary, drafts_for
from monitor.offline.scores_table import append_scores
from monitor.readings.batch import Readings
from monitor.readings.history import History
from monitor.scan import MIN_ROWS, scan_asset


def scan(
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

    def judge(asset: str) -> Scores:
        return _scan_one(Layout.of(site, asset), readings[assets[asset]], published, with_balance)

    with drafts_for(out, file) as drafts, ThreadPoolExecutor(os.cpu_count()) as pool:
        for rows, part in zip(assets.values(), pool.map(judge, assets), strict=True):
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
            append_scores(scores_file, instances, readings, scores, timed=history.timed)
        report = HistoryReport(site, f"Scan of {file.name}")
        report.add(readings, replace(scores, score=_against_the_edge(scores, list(assets.values()))))
        report.write(drafts / REPORT, notes=notes, timed=history.timed)
    return Summary(out, len(readings), len(assets), int(scores.outlier.sum()), notes=notes)


def _scan_one(layout: Layout, readings: Readings, published: bool, with_balance: bool) -> Scores:
    encoding = Encoding.fit(layout.types, readings.numbers, readings.words)
    values, _ = encoding.encode(readings.numbers, readings.words)
    instances, categorical, ledger = layout.instances, encoding.categorical, np.empty((len(values), 0))
    if with_balance and layout.role_columns and len(values) >= MIN_ROWS:
        # Only here, because it loads the compiler.
        from monitor.core.tank_bag import balanced_history

        values, ledger = balanced_history(layout, readings.times, values)
        instances, categorical = layout.scored_instances, np.append(categorical, False)
    result = scan_asset(values, categorical, instances, published=published)
    excess = np.fmax(result.factors - (1 if published else 0), 0)
    shares = excess / np.maximum(excess.sum(axis=1, keepdims=True), 1e-12)
    leaders = np.array([f"{instance.name} stands out most" for instance in instances], object)
    explanations = leaders[shares.argmax(axis=1)]
    explanations[~result.outlier] = None
    return Scores(result.score, result.outlier, result.factors, shares, ledger, explanations)


def _against_the_edge(scores: Scores, assets: list[Ints]) -> Floats:
    """The plots put the edge of the outlier domain at 1."""
    relative = scores.score.copy()
    for rows in assets:
        if (inside := scores.outlier[rows]).any():
            relative[rows] /= scores.score[rows][inside].min()
    return relative
