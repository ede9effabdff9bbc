import csv

import numpy as np
import polars as pl
import pytest

from connectors.errors import UserError
from monitor.clock import DAY, iso
from monitor.engine.fleet import Fleet
from monitor.engine.injection import Injection
from monitor.ingest.history import History
from monitor.reporting.results.of_replay import replay_file
from monitor.simulator.terminal import PlannedFault, simulate


def replayed(terminal, folder, table=None):
    file, _ = terminal.write(folder)
    if table is not None:
        table.write_csv(file)
    return replay_file(file, terminal.site(), folder / "out")


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_what_the_core_found(tmp_path):
    terminal = simulate(3, 30, faults=[PlannedFault("crossover", 0, 20)])
    summary = replayed(terminal, tmp_path)
    scores, alerts = (
        pl.read_csv(summary.out / "scores.csv", infer_schema_length=None),
        rows(summary.out / "alerts.csv"),
    )
    factors = [f"factor_{name}" for name in ("switches", "settings", "live", "balance")]
    assert scores.columns == ["time", "asset", "score", "outlier", *factors, "explanation"]
    readings = terminal.readings()
    assert scores["time"].to_list() == [iso(time) for time in readings.times]
    np.testing.assert_array_equal(scores["score"], Fleet(terminal.site()).process(readings).scores.score)
    assert scores.filter(outlier=1)["explanation"].null_count() == 0 < scores["outlier"].sum()
    assert ",".join(alerts[0]) == "id,asset,kind,priority,onset,raised,cleared,lost_m3,lost_t,message"
    loss, gain = (alert for alert in alerts if alert["lost_m3"])
    assert [float(loss["lost_m3"]), float(gain["lost_m3"])] == pytest.approx([30, -30], rel=0.05)
    assert "at about the same time in T102" in loss["message"]
    assert "T101" in (summary.out / "report.html").read_text(encoding="utf-8")


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path):
    terminal = simulate(1, 25, faults=[PlannedFault("theft", 0, 20)])
    summary = replayed(terminal, tmp_path, terminal.table.with_columns(tank=pl.lit('=SUM("A",1)')))
    for table in ("scores.csv", "alerts.csv"):
        assert {row["asset"] for row in rows(summary.out / table)} == {'\'=SUM("A",1)'}


def test_too_short_a_history_says_so(tmp_path):
    summary = replayed(simulate(2, 3), tmp_path)
    assert summary.notes == [
        "T101, T102: too few readings to finish the warm-up; give a longer history, or lower model.warmup"
    ]
    assert {(row["score"], row["outlier"]) for row in rows(summary.out / "scores.csv")} == {("", "0")}


def test_a_failed_run_leaves_the_last_results_alone(tmp_path):
    terminal = simulate(1, 3)
    out = replayed(terminal, tmp_path).out
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(UserError, match="no readings"):
        replayed(terminal, tmp_path, terminal.table.clear())
    with pytest.raises(UserError, match="would overwrite"):
        replay_file(out / "scores.csv", terminal.site(), out)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


class TestInjection:
    @pytest.fixture
    def inject(self, tmp_path):
        terminal = simulate(2, 60, faults=[PlannedFault("theft", 1, 20)])
        (file, _), site = terminal.write(tmp_path), terminal.site()

        def inject(fault, **choices):
            injection = Injection.plan(History(file, site), site, fault, **choices)
            summary = replay_file(file, site, tmp_path / "out", injection=injection)
            return injection, summary.notes[-1], [item for item in summary.incidents if item.lost_m3]

        return inject

    def test_a_theft_is_found_at_once_with_its_amount(self, inject):
        injection, note, (_, theft) = inject("theft", size=5)
        assert (theft.asset, theft.raised) == ("T101", injection.start)
        assert theft.lost_m3 == pytest.approx(5, rel=0.1)
        assert "found at once as sudden_loss" in note

    def test_a_leak_is_found_later(self, inject):
        injection, note, (_, leak) = inject("leak", asset="T102")
        assert injection.start < leak.raised < injection.start + 5 * DAY
        assert leak.lost_m3 == pytest.approx(14 * injection.size, rel=0.15)
        assert "found after" in note and "slow_loss" in note

    def test_a_real_theft_does_not_count_as_finding_a_tiny_leak(self, inject):
        start = simulate(1, 19).readings().times[-1]
        assert "not found" in inject("leak", asset="T102", start=int(start), size=0.001)[1]

    @pytest.mark.parametrize(
        ("choices", "cause"),
        [({"asset": "T9"}, "no readings of T9"), ({"start": 0}, "warm-up"), ({"size": 1e6}, "holds then")],
    )
    def test_an_impossible_test_is_refused(self, inject, choices, cause):
        with pytest.raises(UserError, match=cause):
            inject("leak", **choices)


@pytest.mark.parametrize("days", [3, 20])
def test_text_among_numbers_is_counted_once(tmp_path, days):
    terminal = simulate(1, days)
    heater = terminal.table["heater_on"].cast(pl.String).scatter([5, 11 * days], "I/O Timeout")
    summary = replayed(terminal, tmp_path, terminal.table.with_columns(heater))
    assert [note for note in summary.notes if "cell" in note] == [
        "2 cells of heater_on taken as missing: text among numbers"
    ]


def test_a_tank_that_can_never_be_judged_is_not_passed_over_in_silence(tmp_path):
    terminal = simulate(2, 40, meters=False)
    outlet = pl.when(tank="T102").then(1).otherwise("outlet_open").alias("outlet_open")
    (note,) = replayed(terminal, tmp_path, terminal.table.with_columns(outlet)).notes
    assert note.startswith("T102 (26 days in all)")
    assert "not judged, because product is moving, or free to move, with no meter" in note
    assert note in (tmp_path / "out/report.html").read_text("utf-8")
