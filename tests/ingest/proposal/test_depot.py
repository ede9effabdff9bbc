"""`init --tables --movements`: a depot's own files make a config that needs no editing to be read."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.config.loader import load_site
from monitor.ingest.capacity_tables import read_capacity_table
from monitor.ingest.tickets.table import read_tickets

MARCH_14 = 1_741_910_400_000_000
HOUR = 3_600_000_000


@pytest.fixture(autouse=True)
def _levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"2025-03-01 {h:02}:00,{tank},{5000 + 7 * h * (-1) ** h}" for h in range(24) for tank in ("T1", "T10")
    ]
    Path("levels.csv").write_text("\n".join(["Time,Tank,Level (mm)", *rows]))
    Path("charts").mkdir()


def tables(header="Dip (cm),Volume (litres)", tanks=("T1", "T10")):
    for tank in tanks:
        Path(f"charts/Chart {tank}.csv").write_text(f"{header}\n0,0\n50,50000\n100,100000\n")


def init(*options):
    result = CliRunner().invoke(app, ["init", "levels.csv", *options], catch_exceptions=False)
    Path("site.yaml").write_text(result.stdout, encoding="utf-8")
    return " ".join(result.stdout.replace("#", "").split())


@pytest.mark.parametrize(
    ("header", "level", "volume"),
    [("Dip (cm),Volume (litres)", 1, 100), ("Inches,Gallons", 2.54, 378.541), ("a,b", 0.1, 100_000)],
)
def test_tables_are_found_by_their_names_and_read_in_the_units_of_their_headings(header, level, volume):
    tables(header)
    said = init("--tables", "charts")
    table = read_capacity_table(load_site(Path("site.yaml")).inventory.table, "T10", None)
    assert table.volume(level) == pytest.approx(volume, rel=1e-5)
    assert ("do not give their volume_unit" in said) == (header == "a,b")


def test_a_tank_without_a_table_and_a_table_that_is_wrong_are_named():
    tables(tanks=["T10"])
    assert "there is no Chart {asset}.csv for T1. NO LOSS" in init("--tables", "charts")
    tables("Dip (cm),Barrels", tanks=["T1"])
    assert "Chart T10.csv: the column Volume (litres) is in L" in init("--tables", "charts")


def test_a_gauge_in_feet_and_inches_is_the_level_and_a_volume_beside_it_gives_way_to_the_tables():
    tables()
    inches = [5 + 5 * (-1) ** hour * hour // 24 for hour in range(24)]
    rows = [f"2025-03-01 {h:02}:00,T1,2-{at}-{h % 8}/8,{500 + 40 * at + h}" for h, at in enumerate(inches)]
    Path("levels.csv").write_text("\n".join(["Time,Tank,Gauge,Volume (bbl)", *rows]))
    init("--tables", "charts", "--asset", "Tank")
    site = load_site(Path("site.yaml"))
    assert (site.inventory.level, site.fields["Gauge"].unit, list(site.field_names)) == (
        "Gauge",
        "ft",
        ["Gauge"],
    )


def test_a_table_of_ullages_is_refused_until_the_gauges_height_is_written():
    tables("Ullage (cm),Volume (litres)")
    assert "write the height" in init("--tables", "charts")
    with pytest.raises(UserError, match="gauge_height"):
        load_site(Path("site.yaml"))


@pytest.mark.parametrize(
    ("header", "row", "start", "hours"),
    [
        (
            "BOL No,Start Time,End Time,Source,Destination,Gross Litres,Net Litres",
            "45001,2025-03-14 06:00,2025-03-14 08:00,Barge,T1,1,25000",
            6,
            2,
        ),
        (
            "From,To,Time from,Time to,Qty,UoM,Ticket",
            "Barge,T1,03/14/2025 06:00,03/14/2025 07:00,25,m3,45001",
            6,
            1,
        ),
        ("Ref;Date;From;To;Volume (m3)", "45001;14.03.2025;Barge;T1;25", 0, 24),
    ],
)
def test_a_tickets_columns_are_known_by_their_headings(header, row, start, hours):
    tables()
    Path("tickets.csv").write_text(f"{header}\n{row}\n")
    assert "carries: movements" in init("--tables", "charts", "--movements", "tickets.csv")
    site = load_site(Path("site.yaml"))
    [ticket] = read_tickets(Path("tickets.csv"), site).tickets
    assert (ticket.id, ticket.origin, ticket.destination, ticket.volume_m3) == ("45001", "Barge", "T1", 25)
    assert (ticket.start - MARCH_14, ticket.end - ticket.start) == (start * HOUR, hours * HOUR)
    # The daemon does not try the orders, as `read_tickets` does.
    assert bool(site.ticket_layout().date_order) == ("2025-03" not in row)


def test_a_column_or_unit_that_no_heading_gives_is_asked_for():
    tables()
    Path("tickets.csv").write_text("No,Date,Von,To,Quantity\n1,2025-03-14,Barge,T1,25\n")
    said = init("--tables", "charts", "--movements", "tickets.csv")
    assert "which column is this? The file has No, Date, Von, To" in said
    assert "write the unit" in said


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--tables", "charts"], "name the files as the readings name the tanks"),
        (["--tables", "levels.csv"], "takes a folder"),
        (["--movements", "levels.csv"], "add --tables"),
    ],
)
def test_what_cannot_be_used_is_refused_with_a_remedy(options, remedy):
    with pytest.raises(UserError, match=remedy):
        init(*options)


def test_a_tanks_name_may_stand_in_the_rest_of_the_files_name_too():
    Path("levels.csv").write_text(Path("levels.csv").read_text().replace("T10", "B").replace("T1", "A"))
    for tank in "AB":
        Path(f"charts/TANK {tank}.csv").write_text("Dip (cm),Volume (m³)\n0,0\n100,70\n", encoding="cp1252")
    init("--tables", "charts")
    assert read_capacity_table(load_site(Path("site.yaml")).inventory.table, "B", None).volume(1) == 70
    Path("charts/TANK A.csv").unlink()
    assert "there is no TANK {asset}.csv for A" in init("--tables", "charts")


def test_a_broken_table_hides_neither_the_units_of_the_others_nor_their_faults():
    Path("charts/Chart T1.csv").write_text("To be measured\n")
    Path("charts/Chart T10.csv").write_text("Ullage (cm),Volume (litres)\n0,900\n50,x\n100,0\n")
    said = init("--tables", "charts")
    assert "level_unit: cm, volume_unit: L" in said
    assert "Chart T1.csv has no two columns" in said
    assert "Nor can the table be read for T10" in said


def movements(*lines, options=()):
    tables()
    Path("tickets.csv").write_text("\n".join(lines) + "\n")
    return init("--tables", "charts", "--movements", "tickets.csv", *options)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "Ticket Type,Ticket No,End Date,Load Date,From,To,Obs Volume (L),Volume at 15C (L),Unit Price",
            "IN,45001,2025-03-14 08:00,2025-03-14 06:00,Barge,T1,25200,25000,1.42",
        ),
        (
            "Truck No,Doc No,Time In,Time Out,Litres corrected to 15C,Origin,Destination",
            "7,45001,2025-03-14 06:00,2025-03-14 08:00,25000,Barge,T1",
        ),
        (
            "BOL,Start,End,From,To,Net Value,Weight (kg),Density (kg/l)",
            "45001,2025-03-14 06:00,2025-03-14 08:00,Barge,T1,31000.50,20000,0.8",
        ),
    ],
)
def test_a_heading_that_only_shares_a_word_with_a_key_is_passed_over(header, row):
    movements(header, row)
    [ticket] = read_tickets(Path("tickets.csv"), load_site(Path("site.yaml"))).tickets
    assert (ticket.id, ticket.origin, ticket.destination, ticket.volume_m3) == ("45001", "Barge", "T1", 25)
    assert (ticket.start - MARCH_14, ticket.end - MARCH_14) == (6 * HOUR, 8 * HOUR)


def test_what_would_lose_or_distort_tickets_is_questioned():
    said = movements(
        "No,Ticket Date,Load Date,From,To,Gross Litres", *["1,2025-03-14,2025-03-13,X,T1,25"] * 2
    )
    assert "an earlier row's in 1 row" in said
    assert "Load Date could be meant too" in said
    assert "its volume at the `reference`" in said


def test_the_tickets_own_dates_settle_their_order_and_it_is_never_guessed():
    header, rows = "No,Date,From,To,Litres", [f"{day},03/{day}/2025,X,T1,25" for day in (11, 14, 15)]
    movements(header, *rows, options=["--date-order", "dmy"])
    assert load_site(Path("site.yaml")).ticket_layout().date_order == "mdy"
    with pytest.raises(UserError, match="--date-order"):
        movements(header, rows[0])
