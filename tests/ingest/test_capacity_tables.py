from itertools import takewhile

import pytest
import xlsxwriter

from connectors.errors import UserError
from monitor.config.site import Site
from monitor.config.tank import TableSettings
from monitor.daemon.checkup.trials import check_all
from monitor.ingest.capacity_tables import read_capacity_table
from monitor.inventory.stock import Gauging

METRIC = {"level_unit": "cm", "volume_unit": "L"}
ROWS = "10,100\n20,250.5\n200,3000\n"


@pytest.fixture
def read(tmp_path):
    def read(text, height=None, **keys):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return read_capacity_table(TableSettings(path=tmp_path / "table.csv", **METRIC | keys), "T1", height)

    return read


def assert_is_the_table(table):
    assert table.levels == pytest.approx([0, 0.1, 0.2, 2])
    assert table.volumes == pytest.approx([0, 0.1, 0.2505, 3])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Dip (cm),Volume (L)\n" + ROWS, {}),
        ("Dip (cm),\n" + ROWS, {}),
        ("Dip,Volumne\n" + ROWS, {}),
        ("液位,容积\n" + ROWS, {"encoding": "gbk"}),
        (ROWS, {}),
        ("Level/cm,Volume/L,L/cm\n10,100,10\n20,250.5,15\n200,3000,15\n", {}),
        ("Dip (cm),Dip (cm),Volume (L)\n,10,100\n,20,250.5\n,200,3000\n", {}),
        ("Dip,Volume\ncm,L\n" + ROWS, {}),
        ("Tank,T1\nDiameter,2.0\nDip,Volume\n" + ROWS, {}),
        ("Calibration chart\n\nDip,Volume\n" + ROWS + "\nTotal,3000\nSigned by the surveyor\n", {}),
        ("Litres;cm\n100;10\n250,5;20\n3.000,0;200\n", {}),
        ("Dip,Volume\n200,3 000\n20.0000000000001,250.5 L\n10,100\n", {}),
        ("Dip,Volume\n10,100\n15,\n20,250.5\n20,250.5\n200,3000\n210,\n220,\n", {}),
        ("No,Level,Ullage,Volume,Litres per cm\n1,10,200,100,10\n2,20,190,250.5,15\n3,200,10,3000,15\n", {}),
        ("a,b,c\n1,10,100\n2,20,250.5\n3,200,3000\n", {"level": "b", "volume": "c"}),
        ("cm,L,tank\n5,7,T2\n10,100,T1\n20,250.5,T1\n200,3000,T1\n9,9,T2\n", {"asset": "tank"}),
    ],
)
def test_a_table_is_read_however_it_is_laid_out(tmp_path, text, keys):
    (tmp_path / "t.csv").write_text(text, encoding=keys.get("encoding", "utf-8"))
    assert_is_the_table(
        read_capacity_table(TableSettings(path=tmp_path / "t.csv", **METRIC, **keys), "T1", None)
    )


@pytest.mark.parametrize(
    "text",
    [
        "Ullage,Volume\n10,3000\n190,250.5\n200,100\n",
        "Sounding,Ullage,Volume\n1,200,100\n2,190,250.5\n3,10,3000\n",
    ],
)
def test_a_table_by_ullage(read, text):
    assert_is_the_table(read(text, height=2.1, index="ullage"))


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("Gauge,Barrels\n0-0-0,0\n1-1-15/16,10\n1-4-0,20\n", "ft"),
        ("Gauge,Barrels\n0,0\n1ft 1 15/16in,10\n1' 4'',20\n", "ft"),
        ("Feet,Inches,16ths,Barrels\n0,0,0,0\n1,1,15,10\n1,4,,20\n", "ft"),
        ("ft,in,fraction,bbl\n0,0,,0\n1,1,15/16,10\n1,4,,20\n", "ft"),
        ("Feet,Inches,Barrels\n0,0,0\n1,1.9375,10\n1,4,20\n", "ft"),
        ("Feet,Inches,Barrels\n0,0,0\n1,1.9375,10\n,4,20\n,,20\n", "ft"),
        ("inches,barrels\n0,0\n13 15/16,10\n16,20\n", "in"),
    ],
)
def test_feet_and_inches(read, text, unit):
    assert read(text, level_unit=unit, volume_unit="bbl").levels / 0.3048 == pytest.approx(
        [0, 1.1614583, 4 / 3]
    )


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (
            "Dip,Volume\n1,2575\n2,257.5\n3,2600\n4,2700\n",
            {},
            r"falls .* row 2 \(1: 2575\) to row 3 \(2: 257.5\)",
        ),
        ("Dip,Volume\n1,12756.8\n2,17771\n3,12785.2\n4,12800\n", {}, r"row 3 \(2: 17771\) to row 4"),
        ("Dip,Volume\n1,10\n2,22771/5\n3,30\n", {}, r"volume in row 3 \(2: 22771/5\) is not a number"),
        ("Dip,Volume\n,10\n2,20\n3,30\n", {}, "level in row 2"),
        ("Dip,Volume\n1,10\n2,2,0\n3,30\n4,40\n", {}, "line 3: the row has more cells"),
        ("Dip (mm),Volume\n" + ROWS, {}, "in mm, but inventory.table.level_unit is cm"),
        ("Dip,Gallons\n" + ROWS, {}, "in US_gal, but inventory.table.volume_unit is L"),
        ("Dip,Volume (kL)\n" + ROWS, {}, "in m3, but inventory.table.volume_unit is L"),
        ("Dip,Imp. gallons\n" + ROWS, {"volume_unit": "US_gal"}, "in imperial gallons"),
        ("Dip,Volume\n0,0\n12000,300\n", {"level_unit": "m"}, "no tank is 12000 m high"),
        ("Ullage,Volume\n1,30\n2,20\n3,10\n", {}, "indexed by ullage"),
        ("Ullage,Volume\n0,0\n2,20\n3,25\n", {}, "set inventory.table.index to ullage"),
        ("Dip,Volume\n1,30\n2,20\n3,10\n", {}, "indexed by ullage"),
        ("Sounding,trim 0,trim 1\n1,10,11\n2,20,21\n", {}, "name them in.*trim 0, trim 1"),
        ("Dip,Volume\n" + ROWS, {"volume": "Volum"}, "did you mean Volume"),
        ('Dip,Volume\n1,"1,100"\n2,"2,200"\n', {}, "set inventory.table.decimal to comma or point"),
        ("", {}, "no two columns of numbers"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_or_remedy(read, text, keys, cause):
    with pytest.raises(UserError, match=f"table.csv.*{cause}"):
        read(text, **keys)


@pytest.fixture(autouse=True)
def _away_from_any_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def site_with(table, **sections):
    instances = {"live": {"kind": "measurement", "fields": ["level"]}}
    inventory = {"level": "level", "table": METRIC | table}
    return Site.model_validate({"instances": instances, "inventory": inventory, **sections})


def checked(site):
    tables = takewhile(lambda finding: finding.part.startswith("table"), check_all(site))
    return {finding.part: finding.mark for finding in tables}


def test_a_workbook_with_a_sheet_for_each_tank(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "charts.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Calibration charts")
        for name, middle in ("T1", 250.5), ("T2", 25.05):
            sheet = book.add_worksheet(name)
            rows = [
                ["Dip (cm)", "Dip (cm)", "Volume (L)"],
                [None, 10, 100],
                [None, 20, middle],
                [None, 200, 3000],
            ]
            for at, row in enumerate([[f"Chart of {name}"], [], *rows]):
                sheet.write_row(at, 0, row)
    site = site_with({"path": tmp_path / "charts.xlsx", "sheet": "{asset}"})
    assert_is_the_table(Gauging.of(site, "T1").table)
    with pytest.raises(UserError, match=r"sheet T2: .* to row 5 \(20: 25.05\)"):
        Gauging.of(site, "T2")
    with pytest.raises(UserError, match=r"no sheet T3; inventory\.table\.sheet can be: Cover, T1, T2"):
        Gauging.of(site, "T3")
    assert checked(site) == {"table T1": "ok", "table T2": "FAILED"}


@pytest.mark.parametrize(("decimal", "last"), [("comma", "3.000,0"), ("point", "3,000")])
def test_numbers_that_were_typed_into_a_workbook_as_text(tmp_path, decimal, last):
    with xlsxwriter.Workbook(path := tmp_path / "chart.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["Dip", "Volume"], [10, 100], [20, 250.5], [200, last]]):
            sheet.write_row(at, 0, row)
    assert_is_the_table(Gauging.of(site_with({"path": path, "decimal": decimal}), "T1").table)
    with pytest.raises(UserError, match=r"row 4 .* or set inventory\.table\.decimal"):
        Gauging.of(site_with({"path": path}), "T1")


def test_check_reads_every_table_and_a_bad_one_stops_no_other(tmp_path):
    for name, text in {"A": ROWS + "210,5\n", "B": ROWS, "own": ROWS}.items():
        (tmp_path / f"{name}.{'txt' if name == 'own' else 'csv'}").write_text("Dip,Volume\n" + text)
    assets = {"C": {}, "D": {"inventory": {"table": METRIC | {"path": tmp_path / "own.txt"}}}}
    site = site_with({"path": tmp_path / "{asset}.csv"}, assets=assets)
    assert checked(site) == {"table A": "FAILED", "table B": "ok", "table C": "FAILED", "table D": "ok"}
    assert checked(site_with({"path": tmp_path / "B.csv"})) == {"table": "ok"}
    assert checked(site_with({"path": tmp_path / "elsewhere/{asset}.csv"})) == {"table": "FAILED"}


@pytest.mark.parametrize("asset", ["..", "../other", "..\\other", "/other", "C:other", "a\0b", ".", ""])
def test_an_assets_name_cannot_leave_the_folder(tmp_path, asset):
    (tmp_path / "tables").mkdir()
    (tmp_path / "table.csv").write_text("Dip,Volume\n" + ROWS)
    with pytest.raises(UserError, match="cannot be part of a file's name"):
        Gauging.of(site_with({"path": tmp_path / "tables/{asset}/table.csv"}), asset)


def test_a_file_is_parsed_again_only_when_it_has_changed(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("level,volume\n0,0\n1,100\n2,200\n")
    settings = TableSettings(path=path, level_unit="m", volume_unit="m3")
    first = read_capacity_table(settings, "T1", None)
    assert read_capacity_table(settings, "T1", None) is first
    path.write_text("level,volume\n0,0\n1,100\n2,200.5\n")
    assert read_capacity_table(settings, "T1", None).capacity == 200.5
