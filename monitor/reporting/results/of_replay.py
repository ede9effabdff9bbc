"""Replay a file into a folder of results."""

from collections.abc import Callable
from pathlib import Path

from monitor.config.site import Site
from monitor.engine.injection import Injection
from monitor.engine.replay import Replay
from monitor.ingest.history import History
from monitor.reporting.charts.history_report import HistoryReport
from monitor.reporting.results.alerts_table import alerts_csv
from monitor.reporting.results.folder import ALERTS, REPORT, SCORES, Summary, drafts_for
from monitor.reporting.results.scores_table import append_scores


def replay_file(
    file: Path,
    site: Site,
    out: Path,
    *,
    advance: Callable[[int], None] | None = None,
    injection: Injection | None = None,
    title: str = "",
) -> Summary:
    history, replay = History(file, site, advance=advance), Replay(site, file.name)
    report = HistoryReport(site, title or f"Replay of {file.name}")
    with drafts_for(out, file) as drafts:
        with (drafts / SCORES).open("wb") as scores_file:
            for readings, scores in replay.run(map(injection.apply, history) if injection else history):
                append_scores(scores_file, site.instance_names, readings, scores)
                report.add(readings, scores)
        incidents = replay.incidents()
        notes, warnings = history.notes(replay.texts), replay.warnings()
        tanks = replay.tanks()
        test = [injection.result(incidents, tanks[injection.asset].unconfirmed.found)] if injection else []
        (drafts / ALERTS).write_text(alerts_csv(incidents), encoding="utf-8", newline="")
        report.write(
            drafts / REPORT,
            incidents=incidents,
            refits=replay.refits,
            notes=notes + test,
            warnings=warnings,
            tanks=tanks,
        )
    return Summary(
        out, replay.readings, len(replay.fleet), replay.outliers, incidents, notes + warnings + test
    )
