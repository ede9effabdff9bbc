"""Small files that ask for gigabytes. They are read in a process of their own, with a limit on its memory."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

_READ_ALL = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
from connectors.errors import UserError
from connectors.formats.files import read_file
from connectors.layout import ReadingsSettings

outcomes = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        parts = list(read_file(path, ReadingsSettings(time="time", asset="tank")))
        reasons = [row.reason for part in parts for row in part.unreadable]
        outcomes[path.name] = f"{sum(part.table.height for part in parts)} rows {reasons}"
    except UserError as error:
        outcomes[path.name] = str(error)
print(json.dumps(outcomes))
"""


def workbook(*strays):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet("Cover").write("A1", "Dips")
            sheet = book.add_worksheet("Data")
            sheet.write_row("A1", ["time", "tank", "level"])
            sheet.write_row("A2", ["2025-03-04T12:00Z", "T1", 1])
            sheet.write_blank("ZZ1048576", None, book.add_format({"bold": True}))
            for cell in strays:
                sheet.write(cell, "x")

    return write


def one_long_text_in_every_cell(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 30_000)


def text(content):
    return lambda path: path.write_text(content)


def padded(header, width):
    """As Excel saves a sheet with a stray cell: only the first rows have all their separators."""
    row = "1741089600,T1,1"
    return text(f"{header}\n" + f"{row}{',' * (width - 3)}\n" * 15 + f"{row}\n" * 50_000)


OWN_KEYS = json.dumps([{f"k{row % 16_000}": 1} for row in range(50_000)])
REPEATED = pl.Series("time", ["x" * 10**6], pl.Categorical).gather([0] * 5000).to_frame()
FILES = {
    "iv.xlsx": (workbook("IV1048576"), "sheet Data, reaches as far as the cell IV1048576,"),
    "xfd.xlsm": (workbook("XFD1048576"), "the cell XFD1048576,"),
    "two.xlsx": (workbook("A900000", "XFD2"), "the cells A900000 and XFD2,"),
    "near.xlsx": (workbook("IV300"), "1 rows []"),
    "iv.xls": (
        lambda path: path.write_bytes(Path(__file__).with_name("stray_cell.xls").read_bytes()),
        "the cell IV65536,",
    ),
    "texts.xlsx": (one_long_text_in_every_cell, "unpacks to far more"),
    "texts.parquet": (lambda path: REPEATED.write_parquet(path, statistics=False), "unpacks to far more"),
    "deep.json": (text("[" * 10**6), "not valid JSON"),
    "path.json": (text(json.dumps({"k" * 500_000: [0] * 16_000})), "a path of keys"),
    "keys.json": (text(OWN_KEYS), "too many keys"),
    "keys.jsonl": (text(f'{{"a": 1}}\n{OWN_KEYS}\n'), "1 rows ['the rows have too many keys"),
    "line.csv": (text("a" * 10**7), "a line of more than"),
    "padded.csv": (padded("time,tank,level" + "," * 16_000, 16_003), "50015 rows []"),
    "wide.csv": (padded("time,tank," + ",".join(f"c{n}" for n in range(16_000)), 16_002), "few rows fill"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, (write, _) in FILES.items():
        write(folder / name)
    return json.loads(subprocess.check_output([sys.executable, "-c", _READ_ALL, folder]))


@pytest.mark.parametrize("name", FILES)
def test_it_is_read_or_refused_in_words(outcomes, name):
    assert FILES[name][1] in outcomes[name]
