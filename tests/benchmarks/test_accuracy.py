import json
import runpy
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy import public, terminals
from benchmarks.accuracy.faults import GRACE
from benchmarks.accuracy.recordings import READERS
from benchmarks.accuracy.tally import YEAR, Outcome, Tally
from benchmarks.scan import read_kdd
from monitor.alerts.incident import Incident
from monitor.clock import HOUR
from monitor.simulator.terminal import PlannedFault, simulate


def test_an_alert_counts_only_for_a_fault_of_its_tank_and_time_and_with_an_amount():
    terminal = simulate(3, 30, faults=[PlannedFault("theft", tank, 20 + tank, 10) for tank in range(3)])
    first, second, third = terminal.planted
    right = Incident(first.asset, "sudden_loss", "high", first.start, first.start + 2 * HOUR, "", lost_m3=9)
    misnamed = replace(right, asset=second.asset, kind="slow_loss", raised=second.start)
    early, late = (
        replace(right, asset=third.asset, raised=at) for at in (third.start - 1, third.end + GRACE + 1)
    )
    withdrawn = replace(right, asset=third.asset, raised=third.start, lost_m3=None)
    tally = Tally()
    tally.add("", terminal, [right, misnamed, early, withdrawn, late], tank_years=1)
    assert [(len(one.found_by), one.named) for one in tally.outcomes] == [(1, True), (1, False), (0, False)]
    assert (tally.outcomes[0].hours, tally.outcomes[0].error) == pytest.approx((2, 0.1))
    assert tally.false == [early, late]
    assert tally.false_rate == pytest.approx(2 / (1 - 3 * (HOUR / 2 + GRACE) / YEAR))


def test_a_wrong_alert_before_the_right_one_misnames_the_fault_and_does_not_hasten_it():
    (theft,) = simulate(1, 30, faults=[PlannedFault("theft", 0, 20, 10)]).planted
    wrong = Incident(theft.asset, "sensor_fault", "medium", theft.start, theft.start, "")
    right = replace(wrong, kind="sudden_loss", raised=theft.start + 6 * HOUR, lost_m3=10)
    outcome = Outcome(theft, [wrong, right])
    assert (outcome.found_by, outcome.named, outcome.hours) == ([right], False, 6)


def test_a_depot_is_replayed_with_its_tickets_and_tabulated():
    healthy, faulty = terminals.tallied(terminals.SITES["ticketed"], range(1), days=50)
    assert healthy.outcomes == [] != faulty.outcomes
    assert healthy.tank_years == pytest.approx(6 * (50 - 14) / 365, rel=0.01)
    assert any(outcome.named for outcome in faulty.outcomes)
    assert f"| Faults planted | {len(faulty.outcomes)} |" in terminals.table({"depot": (healthy, faulty)})


def test_batadals_score_charges_for_each_attacks_delay():
    faulty = np.array([0, 1, 1, 1, 1, 0, 1, 1, 0, 0], bool)
    flagged = np.array([0, 0, 1, 0, 1, 0, 0, 0, 0, 1], bool)
    timely, balanced = 1 - (1 / 4 + 1) / 2, (2 / 6 + 3 / 4) / 2
    assert public.batadal_score(flagged, faulty) == pytest.approx((timely + balanced) / 2)


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["accuracy", *map(str, arguments)])
    runpy.run_module("benchmarks.accuracy")


def test_a_clone_of_nab_is_measured_and_the_other_sets_are_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "nab/data/realKnownCause").mkdir(parents=True)
    (tmp_path / "nab/labels").mkdir()
    times = np.datetime64("2014-01-01T00:00:00") + np.timedelta64(1, "h") * np.arange(1700)
    stamps = [str(time).replace("T", " ") for time in times]
    values = np.random.default_rng(0).normal(size=1700)
    values[1600:1640] += 30
    names = [f"realKnownCause/{series}_temperature_system_failure.csv" for series in ("machine", "ambient")]
    for name in names:
        pl.DataFrame({"timestamp": stamps, "value": values}).write_csv(tmp_path / "nab/data" / name)
    windows = [[f"{stamps[row]}.000000" for row in rows] for rows in ((1520, 1530), (1600, 1639))]
    (tmp_path / "nab/labels/combined_windows.json").write_text(json.dumps(dict.fromkeys(names, windows)))
    run(monkeypatch, "--data", tmp_path)
    printed = capsys.readouterr().out
    assert "| 750 | 2 of 4 | 0 |" in printed
    assert printed.count("Not measured") == len(public.SETS) - 1


def test_a_set_that_lacks_a_file_names_it(tmp_path, monkeypatch, capsys):
    (tmp_path / "tep").mkdir()
    with pytest.raises(SystemExit):
        run(monkeypatch, "--data", tmp_path)
    assert "holds no d00.dat" in capsys.readouterr().err


def test_gecco_is_read_with_row_names_blanks_and_words_for_its_labels(tmp_path):
    header = '"","Time","Tp","Cl","pH","Redox","Leit","Trueb","Cl_2","Fm","Fm_2","EVENT"'
    rows = (
        '"1",2016-08-03 09:49:00,1,2,3,4,5,6,7,8,9,FALSE',
        '"2",2016-08-03 09:50:00,1,NA,3,4,5,6,7,8,9,TRUE',
    )
    (tmp_path / "water.csv").write_text("\n".join([header, *rows]))
    (recording,) = READERS["gecco"](tmp_path)
    assert recording.faulty.tolist() == [False, True]
    assert np.isnan(recording.values).sum(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("header", ["", ",".join(f"field_{n}" for n in range(42)) + "\n"])
def test_kdd_is_read_with_a_header_or_without(header, tmp_path):
    (tmp_path / "kdd").write_text(header + "0,tcp,http,SF," + "0," * 37 + "normal.\n")
    assert read_kdd(tmp_path / "kdd")["service", "label"].rows() == [("http", "normal.")]
