"""Replay a file into a folder of results."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.config.site import Site
from monitor.inventory.matching.movements import count_states
from monitor.inventory.matching.parties import totals_by_party
from monitor.reporting.charts.history_report import HistoryReport
from monitor.reporting.results.alerts_table import alerts_csv
from monitor.reporting.results.folder import (
    ALERTS,
    MOVEMENTS,
    PARTIES,
    REJECTED,
    REPORT,
    SCORES,
    Summary,
    drafts_for,
)
from monitor.reporting.results.movements_table import movements_csv, rejected_csv, totals_csv
from monitor.reporting.results.replaying import Replaying
from monitor.reporting.results.scores_table import append_scores, scores_of_batch

if TYPE_CHECKING:
    from monitor.engine.injection import Injection


def replay_file(
    file: Path,
    site: Site,
    out: Path,
    *,
    advance: Callable[[int], None] | None = None,
    compile_detector: Callable[[], None] | None = None,
    injection: "Injection | None" = None,
    title: str = "",
    tickets: Path | None = None,
    processes: int = 1,
) -> Summary:
    replaying = Replaying(file, site, tickets, advance=advance, processes=processes)
    replay, report = replaying.engine, HistoryReport(site, title or f"Replay of {file.name}")
    with drafts_for(out, file, tickets) as drafts:
        with (drafts / SCORES).open("wb") as scores_file:
            for parts in replaying.run(injection, compile_detector):
                append_scores(scores_file, scores_of_batch(site.instance_names, parts))
                for part in parts:
                    report.add(part.readings, part.scores)
        incidents, notes, warnings, movements, rejected = replaying.findings("--movements FILE")
        tanks, tables = replay.tanks(), {ALERTS: alerts_csv(incidents)}
        test = [injection.result(incidents, tanks[injection.asset].unconfirmed.found)] if injection else []
        if movements is not None:
            tables[MOVEMENTS], tables[REJECTED] = movements_csv(movements), rejected_csv(rejected)
            tables[PARTIES] = totals_csv(totals_by_party(movements))
        for name, table in tables.items():
            (drafts / name).write_text(table, encoding="utf-8", newline="")
        report.write(
            drafts / REPORT,
            incidents=incidents,
            refits=replay.found.refits,
            notes=notes + test,
            warnings=warnings,
            tanks=tanks,
            shown=replay.past_probation(replay.assets),
            movements=movements,
        )
    sizes, states = (replay.readings, len(replay.assets), replay.outliers), None
    if movements is not None:
        states = count_states(movements)
    return Summary(out, *sizes, incidents, notes + warnings + test, states)
