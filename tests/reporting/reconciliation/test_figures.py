"""What a statement says of each litre, its totals and money, and its workbook. Day 0 is 1 April 2025."""

import csv
import io
import math
import zipfile
from dataclasses import replace
from datetime import UTC, date

import fastexcel
import numpy as np
import pytest
from pydantic import ValidationError

from monitor.clock import from_datetime
from monitor.inventory.ledger import Entry
from monitor.records import new_records
from monitor.reporting.reconciliation.account import Account, Regime
from monitor.reporting.reconciliation.columns import CAUSES, MOVED
from monitor.reporting.reconciliation.formats import as_csv, as_html
from monitor.reporting.reconciliation.history import Domain
from monitor.reporting.reconciliation.leak_rate import LeakRate
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import Report, TankReport
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.workbook import as_xlsx
from monitor.simulator.terminal import PlannedFault, simulate

PLAIN = simulate(1, 1)
APRIL = Period("monthly", date(2025, 4, 1), PLAIN.site().zone)
BARREL = 0.158987294928
PRICES = {"currency": "EUR", "prices": {"diesel": 700, "petrol": 800}}


def tank(name, opening=1000.0, shipped=400.0, lost=2.0, **totals):
    ledger = new_records(Entry, 2)
    ledger["density"], ledger["book_noise_m3"] = 0.8, 0.1
    ledger["stock_m3"] = opening, opening - shipped - lost
    for field, total in {
        "shipped_m3": shipped,
        "book_error_m3": -lost,
        "judged_hours": 720,
        **totals,
    }.items():
        ledger[field][1] = total
    account = Account.of(np.array([APRIL.start, APRIL.end]), ledger, APRIL.start)
    return TankReport(name, "pass", "", account, Domain(2, 0, None, ()))


def statement(*tanks, inventories=None, **sections):
    assets = {name: {"inventory": keys} for name, keys in (inventories or {}).items()}
    return Statement.of(Report(APRIL, tanks), PLAIN.site(assets=assets, **sections))


def of_products(**products):
    return {name: {"product": product} for name, product in products.items()}


def litres(line, *names):
    return sum(round(1000 * line[name]) for name in names)


@pytest.mark.parametrize("meters", [True, False])
def test_the_columns_add_up_to_the_litre(monitored, meters):
    store = monitored(simulate(3, 40, meters=meters, poor_instruments=True))
    days = [report_on(store, "daily", date(2025, 5, day)) for day in range(1, 10)]
    for made in (report_on(store, "monthly"), *days):
        for line in (*made.lines, *made.totals):
            went_in = litres(line, "opening_m3", "received_m3", "expected_m3", "unexplained_m3")
            assert went_in == litres(line, "shipped_m3", "closing_m3")
            assert litres(line, *MOVED) == litres(line, "received_m3", "shipped_m3")
            assert litres(line, *CAUSES) == litres(line, "expected_m3")
            assert litres(line, "loss_m3", "expected_m3", "unexplained_m3") == 0
            assert line["inferred_m3" if meters else "documented_m3"] == 0


def test_each_cause_is_named_and_the_rest_is_temperature():
    causes = {"evaporation_m3": -0.5, "meter_bias_m3": -0.75, "table_error_m3": 0.125}
    (line,) = statement(tank("A", expected_error_m3=-1.25, inferred_m3=30, unconfirmed_m3=5, **causes)).lines
    assert [line[name] for name in CAUSES] == [-0.5, -0.75, 0.125, -0.125]
    assert [line[name] for name in (*MOVED, "unexplained_m3", "loss_percent")] == [365, 30, 5, -0.75, 0.5]


def test_what_older_entries_lack_is_unknown_in_the_total_too():
    lacking = dict.fromkeys(("evaporation_m3", "meter_bias_m3", "table_error_m3", "inferred_m3"), math.nan)
    made = statement(tank("A", expected_error_m3=-1.5, **lacking), tank("B"))
    for line in (made.lines[0], made.totals[-1]):
        assert {line[name] for name in (*CAUSES, "documented_m3")} == {None}
        assert line["expected_m3"] == -1.5
    assert next(csv.DictReader(as_csv(made).splitlines()))["evaporation_m3"] == ""
    assert made.lines[0]["leak_rate_m3_per_day"] == pytest.approx(2 / 30, abs=0.001)


def test_totals_by_product_and_for_the_site_in_money():
    tanks = tank("A"), tank("B", shipped=100, lost=3), tank("C", shipped=0, lost=-1)
    made = statement(*tanks, inventories=of_products(A="diesel", B="diesel", C="petrol"), reports=PRICES)
    names = ("product", "closing_m3", "loss_m3", "loss_percent", "loss_value", "unexplained_value")
    assert [[total[name] for name in names] for total in made.totals] == [
        ["diesel", 1495, 5, 1.0, 3500, -3500],
        ["petrol", 1001, -1, None, -800, 800],
        [None, 2496, 4, 0.8, 2700, -2700],
    ]


def test_a_product_without_a_price_leaves_the_sites_money_unknown():
    made = statement(tank("A"), tank("B"), inventories=of_products(A="diesel", B="jet"), reports=PRICES)
    assert [total["loss_value"] for total in made.totals] == [1400, None, None]


def test_a_tank_without_figures_is_named_beside_its_totals():
    made = statement(
        tank("A"), replace(tank("B"), account=None), inventories=of_products(A="diesel", B="jet")
    )
    assert [(total["opening_m3"], total["without"]) for total in made.totals] == [
        (1000, []),
        (None, ["B"]),
        (1000, ["B"]),
    ]
    assert "without B" in as_html(made)


def test_volumes_at_different_references_are_not_added_but_mass_and_money_are():
    inventories = {"A": {"product": "diesel"}, "B": {"product": "diesel", "reference": "15 degC"}}
    *_, cold, warm, site = statement(
        tank("A"), tank("B", lost=3), inventories=inventories, reports=PRICES
    ).totals
    assert [(total["reference"], total["loss_m3"]) for total in (cold, warm)] == [("15 °C", 3), ("20 °C", 2)]
    assert (site["loss_m3"], site["unexplained_t"], site["loss_value"]) == (None, -4, 3500)


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ({"prices": {"diesel": 700}}, "add `currency`"),
        (PRICES | {"prices": {"diesel": -1}}, "greater than 0"),
        (PRICES | {"prices": {"diesel": math.inf}}, "finite|less than"),
    ],
)
def test_a_price_needs_a_currency_and_a_size(reports, message):
    with pytest.raises(ValidationError, match=message):
        PLAIN.site(reports=reports)


def test_the_workbook_has_numbers_in_the_sites_units_and_names_as_text():
    formula, product = "=SUM(1,2)", "@http://example.org"
    made = statement(
        tank(formula, lost=10 * BARREL),
        replace(tank("007"), account=None),
        inventories={formula: {"product": product}},
        units={"volume": "bbl"},
        reports={"currency": "=USD", "prices": {product: 80}},
    )
    content = as_xlsx(made)
    unknown, known = fastexcel.read_excel(content).load_sheet("Books").to_polars().to_dicts()
    assert (unknown["Tank or group"], unknown["Loss, bbl"]) == ("007", None)
    assert (known["Tank or group"], known["Product"]) == (formula, product)
    assert [
        known[name] for name in ("Loss, bbl", "Price, =USD/bbl", "Value of the loss, =USD")
    ] == pytest.approx([10, 80, 800], rel=1e-3)
    assert from_datetime(known["Closing reading"].replace(tzinfo=UTC)) == APRIL.end
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        sheets = b"".join(parts.read(name) for name in parts.namelist() if "worksheets/" in name)
    assert b"<f>" not in sheets
    assert b"hyperlink" not in sheets
    row = list(csv.DictReader(as_csv(made).splitlines()))[1]
    assert (row["product"], row["currency"], row["unexplained_m3"]) == (f"'{product}", "'=USD", "-1.59")


def test_a_leak_rate_worked_out_by_hand():
    """At rest 0.1 ± 0.03 m³ a day, in transfers 0.35 ± 0.04: weights of 16 and 9, and ± 0.024 together."""
    regimes = Regime("at rest", 20, 0, 0, -2, 0.6), Regime("during transfers", 10, 0, 0, -3.5, 0.4)
    leak = LeakRate.of(regimes)
    assert (leak.rate, leak.threshold, leak.detectable) == pytest.approx((0.19, 1.645 * 0.024, 3.29 * 0.024))
    evaporating = LeakRate.of([replace(one, evaporation=-0.05 * one.days) for one in regimes])
    assert (evaporating.rate, evaporating.threshold) == pytest.approx((0.24, leak.threshold + 0.05))


def test_leak_rates_keep_their_promise_of_one_in_twenty(monitored):
    rates = {"T101": 0.3, "T102": 1.0, "T103": 3.0}
    leaks = [PlannedFault("slow_leak", number, 0, rate) for number, rate in enumerate(rates.values())]
    store = monitored(simulate(7, 62, faults=leaks))
    days = [line for day in range(1, 32, 2) for line in report_on(store, "daily", date(2025, 5, day)).lines]
    month = report_on(store, "monthly")
    tight, leaking = [], []
    for line in (*month.lines, *days):
        reached = line["leak_rate_m3_per_day"] >= line["leak_threshold_m3_per_day"]
        if line["asset"] not in rates:
            tight.append(reached)
        elif rates[line["asset"]] >= line["leak_detectable_m3_per_day"]:
            leaking.append(reached)
    assert np.mean(tight) <= 0.05
    assert np.mean(leaking) >= 0.95
    for line in month.lines:
        error = line["leak_rate_m3_per_day"] - rates.get(line["asset"], 0)
        assert abs(error) < line["leak_detectable_m3_per_day"] < 0.8
