"""April's books for three tanks, as a gauger works them from dips, capacity tables and tickets."""

import fastexcel
import pytest

from tests.reporting.reconciliation.yard import Yard

# Tank, level and water in mm, and °C: at midnight on 1 April and on 1 May.
DIPS = [
    *(("A", 5981, 40, 12.4), ("B", 5382, 25, 13.4), ("C", 4795, 0, 14.4)),
    *(("A", 7279, 40, 16.7), ("B", 4944, 25, 17.7), ("C", 4865, 0, 18.7)),
]


def between(lower, upper, mm):
    """The volume at `mm` above a row of the table. The rows are 2,000 mm apart."""
    return lower + (upper - lower) * mm / 2000


def stock(total, water, expansion, temperature):
    """In litres at 15 °C."""
    return round(1000 * (total - water) / (1 + expansion * (temperature - 15)))


def worked(opening, received, shipped, closing):
    loss = opening + received - shipped - closing
    return {"opening": opening, "received": received, "shipped": shipped, "closing": closing, "loss": loss}


BOOKS = {
    "A": worked(
        stock(between(806.1, 1207.7, 1981), between(4.2, 404.9, 40), 0.00085, 12.4),
        812_340,
        305_118 + 250_775,
        stock(between(1207.7, 1609.6, 1279), between(4.2, 404.9, 40), 0.00085, 16.7),
    ),
    "B": worked(
        stock(between(617.4, 925.3, 1382), between(2.5, 309.8, 25), 0.00085, 13.4),
        250_775,
        222_407 + 98_642,
        stock(between(617.4, 925.3, 944), between(2.5, 309.8, 25), 0.00085, 17.7),
    ),
    # Free water is the table's volume at the water's level, which at 0 mm is its first row.
    "C": worked(
        stock(between(454.3, 680.9, 795), 1.9, 0.0012, 14.4),
        333_509,
        140_036 + 187_251,
        stock(between(454.3, 680.9, 865), 1.9, 0.0012, 18.7),
    ),
}
PER_LITRE = {"A": 0.7, "B": 0.7, "C": 0.8}


def litres(cell):
    return round(1000 * float(cell))


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    yard = Yard(tmp_path_factory.mktemp("yard"))
    for day in ("04-14 11:00", "05-03 00:00"):
        yard.run_until(day)
    yard.tankwatch("books", "close", "2025-04", "--by", "anna")
    return yard


def test_the_dips_are_the_plants(yard):
    query = "SELECT tank, level_mm, water_mm, temperature_c FROM readings WHERE time IN (?, ?)"
    assert yard.ask(query, "2025-04-01 00:00:00", "2025-05-01 00:00:00") == DIPS
    assert yard.incidents() == []


@pytest.mark.parametrize("file", ["monthly-2025-04", "books-2025-04-r1"])
def test_each_tank_agrees_to_the_litre(yard, file):
    rows = yard.filed(file)
    assert rows.keys() == BOOKS.keys()
    for tank, by_hand in BOOKS.items():
        row = rows[tank]
        assert {name: litres(row[f"{name}_m3"]) for name in by_hand} == by_hand
        assert litres(row["documented_m3"]) == by_hand["received"] + by_hand["shipped"]
        assert {litres(row[f"{name}_m3"]) for name in ("inferred", "unconfirmed", "pending")} == {0}
        causes = ("evaporation", "meter_bias", "table_error", "temperature", "unexplained")
        assert sum(litres(row[f"{name}_m3"]) for name in causes) == -by_hand["loss"]
        assert float(row["loss_percent"]) == round(100 * by_hand["loss"] / by_hand["shipped"], 3)
        assert float(row["loss_value"]) == pytest.approx(by_hand["loss"] * PER_LITRE[tank], abs=0.005)
        assert row["verdict"] == "pass"


def test_the_workbooks_totals_agree_to_the_litre(yard):
    book = fastexcel.read_excel(yard.folder / "reports/books-2025-04-r1.xlsx")
    totals = {row["Product"]: row for row in book.load_sheet("Totals").to_polars().to_dicts()}
    for product, tanks in {"diesel": "AB", "petrol": "C", "Site": "ABC"}.items():
        by_hand = {name: sum(BOOKS[tank][name] for tank in tanks) for name in BOOKS["A"]}
        assert {name: litres(totals[product][f"{name.capitalize()}, m³"]) for name in by_hand} == by_hand
        percent = round(100 * by_hand["loss"] / by_hand["shipped"], 3)
        assert totals[product]["Loss of throughput, %"] == percent
        money = sum(BOOKS[tank]["closing"] * PER_LITRE[tank] for tank in tanks)
        assert totals[product]["Value of the closing stock, EUR"] == pytest.approx(money, abs=0.005)
