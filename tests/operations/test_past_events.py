import io
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from connectors.errors import UserError
from monitor.clock import DAY, HOUR, from_datetime, to_datetime
from monitor.operations.operator import ReportedEvent
from monitor.operations.past_events import LARGEST_FILE, read_events
from monitor.operations.records import audit_trail, list_verdicts
from tests.operations.plant import ZONE

HEADER = "asset,start,end,verdict,note\n"


@pytest.fixture
def day(plant):
    """A midnight of the site, some days before the last reading."""
    return datetime.combine(to_datetime(plant.last - 5 * DAY).date(), datetime.min.time(), ZoneInfo(ZONE))


def read(plant, content, order=None, name="events.csv"):
    return read_events(
        plant.store, io.BytesIO(content.encode() if isinstance(content, str) else content), name, order
    )


@pytest.mark.parametrize(
    "form",
    [
        HEADER + "T102,{d:%Y-%m-%d} 08:00,{d:%Y-%m-%d} 20:00,real,wet bund\n",
        HEADER + "T102,{d:%Y-%m-%d}T00:00:00Z,{d:%Y-%m-%d}T12:00:00Z,TRUE,wet bund",
        "\ufeffTank;Start;End;Verdict;Note\r\n\r\n"
        " T102 ;{d:%d.%m.%Y} 8:00;{d:%d.%m.%Y} 20:00;Real;wet bund\r\n;;;;\r\n",
        "Shift log\n\nnote\t END \tstart\tasset\tverdict\tshift\n"
        "wet bund\t{d:%d %b %Y} 8:00 PM\t{d:%d %b %Y} 8:00 AM\tT102\tyes\tB\n",
    ],
)
def test_a_file_as_people_save_it(plant, day, form):
    start = from_datetime(day) + 8 * HOUR
    assert read(plant, form.format(d=day), "dmy") == [
        ReportedEvent("T102", start, start + 12 * HOUR, True, "wet bund")
    ]


def test_dates_alone_take_in_whole_days_in_text_and_in_a_workbook(plant, day):
    table = pl.DataFrame(
        {"asset": ["T102"], "start": [day.date()], "end": [day.date()], "verdict": ["false"]}
    )
    table.write_excel(book := io.BytesIO())
    expected = [ReportedEvent("T102", from_datetime(day), from_datetime(day + timedelta(days=1)) - 1, False)]
    assert read(plant, table.write_csv()) == read(plant, book.getvalue(), name="events.xlsx") == expected


def test_verdicts_come_back_in_the_order_of_the_file(plant, day):
    rows = [f"{asset},{day:%F},{day:%F},real," for asset in ("T104", "T102", "T103")]
    plant.anna.report(read(plant, HEADER + rows[2]))
    given = plant.anna.report(read(plant, HEADER + "\n".join(rows)))
    assert [verdict.asset for verdict in given] == ["T104", "T102", "T103"]


def test_importing_twice_adds_nothing(plant, day):
    row = f"T102,{day:%F},{day:%F},real,\n"
    for _ in range(2):
        assert len(plant.anna.report(read(plant, HEADER + row + row))) == 1
    assert (len(list_verdicts(plant.store)), len(audit_trail(plant.store))) == (1, 1)


def test_every_wrong_row_is_named(plant, day):
    d = f"{day:%F}"
    rows = [
        (f"T102,{d},{d},real,", None),
        (f"T102,{d},{d},false,", "row 2 says something else"),
        (f"T9,{d},{d},real,", "there is no asset 'T9'"),
        (f"T103,{d},,real,", "the end '' is not a time"),
        (f"T103,{d},{d},perhaps,", "the verdict is 'perhaps'"),
        ("T103,01/02/2025,01/02/2025,real,", "is the day or the month first"),
        ("T103,2001-02-03,2001-02-04,real,", "T103 has no reading from 2001-02-03"),
    ]
    with pytest.raises(UserError, match=r"nothing was imported from events\.csv") as refusal:
        read(plant, HEADER + "\n".join(row for row, _ in rows))
    for number, (_, fault) in enumerate(rows[1:], 3):
        assert f"row {number}: {fault}" in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no events"),
        (HEADER, "holds no events"),
        ("asset,start,ende,verdict\nT102,2025-01-01,2025-01-02,real\n", "no column end; did you mean ende"),
        ("asset,start,end,End,verdict\nT102,2025-01-01,2025-01-02,2025-01-03,real\n", "several columns end"),
        ((HEADER + "T102,2025-01-01,2025-01-02,real,Öl\n").encode("cp1252"), "save it as CSV UTF-8"),
        (HEADER + "T102,2025-01-01,2025-01-02,real,\n" * 5001, "more than 5,000 events"),
        ("x" * (LARGEST_FILE + 1), "larger than 4 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_used_says_why(plant, content, message):
    with pytest.raises(UserError, match=message):
        read(plant, content)
