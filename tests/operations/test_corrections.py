"""A person strikes or corrects a reading: by command, and in the store."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.clock import DAY, HOUR, MINUTE, iso
from monitor.operations.corrections import actions as corrections
from monitor.operations.corrections.values import cell_of, with_derived
from monitor.operations.records import audit_trail
from monitor.operations.times import shown
from monitor.store.amending import amendments
from tests.operations.plant import ODD, terminal


@pytest.fixture
def run(plant):
    def run(*words):
        words = ["reading", *map(str, words), "-c", str(plant.config)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "json" in words else result.stdout

    return run


def amended(store):
    with store.reading() as connection:
        return [(one.asset, one.stage, one.readings) for one in amendments.tallies(connection)]


@pytest.mark.parametrize("sections", [{"units": {"temperature": "degF"}}])
def test_a_reading_is_corrected_struck_and_restored_and_every_version_is_kept(plant, run):
    time, note = shown(plant.last - DAY, plant.store.site), ("--note", "dipped\x1b[2J", "--by", "ben")
    said = run("correct", ODD, time, "temperature_c=68", *note)
    assert "to 68 °F" in said
    assert f"anew from {time}" in said
    assert "version 3: struck" in run("strike", ODD, time, *note)
    run("restore", ODD, time, "--version", 1, *note)

    first, corrected, struck, restored = run("versions", ODD, time, "--format", "json")
    assert (first["who"], first["entered"], corrected["who"]) == (None, None, "ben")
    assert corrected["values"] == first["values"] | {"temperature_c": pytest.approx(20)}
    assert corrected["changed"] == {"temperature_c": first["values"]["temperature_c"]}
    assert (set(struck["values"].values()), restored["values"]) == ({None}, first["values"])
    assert "dipped [2J" in run("versions", ODD, time)
    assert "3 readings with a correction" in run("list", ODD)
    actions = [entry.action for entry in audit_trail(plant.store, asset=ODD)]
    assert actions == ["correct_reading", "strike_reading", "correct_reading"]


def test_a_range_that_reaches_beyond_the_window_says_how_much_is_not_judged(plant, run):
    edge, only = plant.last - 7 * DAY, ("--field", "temperature_c", "--note", "probe out")
    said = run("strike", "T104", iso(edge - 5 * HOUR), "--until", iso(edge + 4 * HOUR), *only)
    assert "Recorded, but not judged: 2 readings." in said
    assert amended(plant.store) == [("T104", "left_out", 2), ("T104", "waiting", 3)]
    listed = run("list", "T104", "--format", "json")["corrected"]
    assert [list(version["changed"]) for version in listed] == [["temperature_c"]] * 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("correct", "T104", "LAST", "temperatur=3"), "no field 'temperatur'; a reading has .*temperature_c"),
        (("correct", "T104", "LAST", "temperature_c=warm"), "temperature_c: cannot read 'warm'"),
        (("correct", "T104", "LAST", "temperature_c=5 kg"), "write a temperature"),
        (("correct", "T104", "LAST", "temperature_c="), "strike the field"),
        (("correct", "T104", "LAST", "temperature_c"), "is not FIELD=VALUE"),
        (("correct", "T104", "LAST", "temperature_c=1", "temperature_c=2"), "given twice"),
        (("correct", "T999", "LAST", "temperature_c=1"), "no asset 'T999'"),
        (("strike", "T104", "LAST", "--field", "depth"), "no field 'depth'"),
        (("strike", "T104", "LAST", "--until", "2001-01-01"), "swap the two"),
        (("strike", "T104", "2001-01-01", "--until", "2001-01-02"), "no reading from .*; the nearest is at"),
        (("strike", "T104", "LAST", "--note", " "), "say why"),
        (("restore", "T104", "LAST", "--version", 0), "no version 0"),
        (("restore", "T104", "LAST", "--version", 1), "has these values already"),
    ],
)
def test_a_refusal_stores_nothing(plant, run, words, message):
    command, *words = (iso(plant.last) if word == "LAST" else word for word in words)
    with pytest.raises(UserError, match=message):
        run(command, "--note", "why", *words)
    assert (amended(plant.store), audit_trail(plant.store)) == ([], [])


def test_a_time_between_two_readings_names_both(plant):
    before, after = (shown(time, plant.store.site) for time in (plant.last - 2 * HOUR, plant.last))
    with pytest.raises(UserError, match=f"the nearest are at {before} and {after}"):
        corrections.reading_versions(plant.store, "T104", plant.last - MINUTE)


SITE = terminal().site(
    instances={"live": {"kind": "measurement", "fields": ["level", "volume", "mass", "grade", "flow"]}},
    inventory={"level": "level", "area": 100},
    fields={
        "level": {"unit": "mm", "range": [0, 14]},
        "volume": {"derived_from": ["level"]},
        "mass": {"derived_from": ["volume"]},
    },
)


@pytest.mark.parametrize(
    ("field", "given", "usual", "stored"),
    [
        ("level", "5.4", 5.0, 5.4),
        ("level", "5400 mm", 5.0, 5.4),
        ("level", "12ft 6in", 5.0, 3.81),
        ("level", 0.001, 5.0, 0.001),
        ("flow", "−3", 5.0, -3),
        ("grade", " EN 590", "Jet", "EN 590"),
    ],
)
def test_values_are_read_as_they_are_shown(field, given, usual, stored):
    assert cell_of(SITE, "T1", field, given, usual) == pytest.approx(stored)


@pytest.mark.parametrize(
    ("field", "given", "usual", "message"),
    [
        ("level", "5400", 5.0, "write the unit that you mean: 5400mm or 5400m"),
        ("level", "5400", None, "outside its range of 0 m to 14 m"),
        ("flow", "high", 5.0, "is not a number"),
        ("flow", "inf", 5.0, "is not a number"),
    ],
)
def test_a_value_that_cannot_be_meant_is_refused(field, given, usual, message):
    with pytest.raises(UserError, match=message):
        cell_of(SITE, "T1", field, given, usual)


def test_striking_a_field_strikes_those_calculated_from_it():
    assert with_derived(SITE, "T1", ["level"]) == {"level", "volume", "mass"}


@pytest.mark.parametrize("fixture", ["plant", "postgres_plant"])
def test_people_who_correct_one_reading_at_once_each_add_a_version(request, fixture):
    plant = request.getfixturevalue(fixture)

    def correct(value):
        corrections.correct_reading(plant.anna, "T104", plant.last, {"temperature_c": value}, "dipped")

    with ThreadPoolExecutor(4) as people:
        list(people.map(correct, (1.0, 2.0, 3.0, 4.0)))
    found = corrections.reading_versions(plant.store, "T104", plant.last)
    assert [version.who for version in found] == [None, *["anna"] * 4]
    assert corrections.corrections_of(plant.store, "T104", 5).corrected == found[-1:]
