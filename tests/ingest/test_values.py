import pytest
from pydantic import ValidationError

from connectors.errors import UserError
from connectors.formats.rows import table_of
from monitor.config.fields import FieldSettings
from monitor.ingest.intake import Intake
from tests.ingest.making import rows_of, site_of


def take(site, rows):
    rows = [{"time": 1741089600 + at, "tank": "T1"} | row for at, row in enumerate(rows)]
    taken = Intake(site, site.readings).take(table_of(rows), None)
    return [row[2:] for row in rows_of(taken.readings)], dict(taken.bad_cells.totals())


def values(cells, **keys):
    rows, bad = take(site_of(["x"], fields={"x": keys}), [{"x": cell} for cell in cells])
    return [row[0] for row in rows], {reason: count for (_, reason), count in bad.items()}


def test_bad_cells_become_missing_and_are_counted_but_empty_ones_are_not():
    cells = [" 1.5 ", "inf", "NaN", "3.4e38", "Timeout", "#DIV/0!", "1,5", "", "NULL", None]
    assert values(cells, type="number") == (
        [1.5, *[None] * 9],
        {"not a finite number": 3, "not a number": 2, "a number with a comma; check readings.decimal": 1},
    )


def test_words_are_kept_while_the_field_may_be_a_category():
    assert values(["tcp ", "1", "n/a", "TRUE"]) == (["tcp", 1, None, 1], {"not a number": 1})
    assert values(["n/a", "true", "Cafe\u0301"], type="category") == (["n/a", "true", "Caf\u00e9"], {})


@pytest.mark.parametrize(
    ("cell", "keys", "expected"),
    [
        (11997, {"unit": "mm"}, 11.997),
        ("11997 mm", {"unit": "mm"}, 11.997),
        ("12 m", {"unit": "mm"}, None),
        (68, {"unit": "°F"}, 20),
        (880, {"unit": "kg/m³"}, 0.88),
        (100, {"unit": "bbl"}, 15.8987294928),
        (1080, {"scale": 0.1, "offset": -40, "unit": "degF"}, 20),
    ],
)
def test_scale_and_unit(cell, keys, expected):
    assert values([cell], **keys)[0] == [pytest.approx(expected)]


def test_sentinels_are_as_written_in_the_data():
    cells = [32767, "32767.0", -9999.900390625, "bad", 5]
    assert values(cells, unit="mm", missing=[32767, -9999.9, "Bad"]) == (
        [None, None, None, None, 0.005],
        {"marked as missing": 4},
    )


def test_states():
    assert values(["AUF", "zu", -1, 0, "halb"], states={"Auf": 1, "Zu": 0, "-1": 1}) == (
        [1, 0, 1, 0, None],
        {"an unknown state; see fields.x.states": 1},
    )


def test_a_valve_knows_the_usual_words_and_a_gauge_does_not():
    site = site_of(["volume", "valve"], inventory={"volume": "volume", "inlet": "valve"})
    rows = [{"volume": "off", "valve": "Open"}, {"volume": False, "valve": "关"}]
    assert take(site, rows) == ([(None, 1), (None, 0)], {("volume", "not a number"): 2})


def test_a_valve_is_known_where_each_tank_completes_the_inventory():
    site = site_of(
        ["level"], inventory={"level": "level", "inlet": "valve"}, assets={"T1": {"inventory": {"area": 9}}}
    )
    assert take(site, [{"level": 1, "valve": "open"}]) == ([(1, 1)], {})


def test_quality_outranks_the_value_and_a_field_may_have_its_own():
    site = site_of(
        readings={"quality": "q", "good": [192, "Good*"]}, fields={"temp": {"quality": "ok", "good": "true"}}
    )
    rows = [
        {"level": 1, "temp": 2, "q": q, "ok": ok}
        for q, ok in ((192.0, False), ("GOOD (local)", True), (0, True))
    ]
    assert take(site, rows) == (
        [(1, None), (1, 2), (None, 2)],
        {("level", "bad quality"): 1, ("temp", "bad quality"): 1},
    )


def test_an_asset_may_differ():
    site = site_of(
        fields={"level": {"unit": "mm", "missing": 0}, "temp": {"derived_from": "level"}},
        assets={"T2": {"fields": {"level": {"unit": "cm", "column": "radar"}, "temp": {"derived_from": []}}}},
    )
    rows = [
        {"tank": tank, "level": level, "radar": 2 * level, "temp": 9}
        for level in (500, 0)
        for tank in ("T1", "T2")
    ]
    assert take(site, rows)[0] == [(0.5, 9), (10, 9), (None, None), (None, 9)]


@pytest.mark.parametrize(
    "keys", [{"unit": "furlong"}, {"scale": 0}, {"type": "category", "states": {"a": 1}}]
)
def test_settings_that_cannot_work_are_refused(keys):
    with pytest.raises(ValidationError):
        FieldSettings(**keys)


@pytest.mark.parametrize("keys", [{"derived_from": "depth"}, {"quality": "q"}])
def test_settings_that_lean_on_nothing_are_refused(keys):
    with pytest.raises(UserError, match=r"fields\.x\."):
        values([1], **keys)
