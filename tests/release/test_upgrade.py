"""Today's code goes on from a store that a release wrote: nothing is lost, and nobody is paged again."""

import csv
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.release import story
from tests.release.installation import PINS, Installation, shown_by
from tests.release.product import Product

# Another warm-up is a documented way to have every model rebuilt from the stored readings.
# More sensitive, the new model raises the leak at another reading, as a changed detector would.
REBUILT = {"model": {"warmup": 170}, "assets": {story.LEAKING: {"model": {"sensitivity": 1.5}}}}
# By name: the changes to the config, and whether the readings are packed before any asset reports.
CASES = {"snapshots": ({}, False), "rebuilt from blocks": (REBUILT, True)}
# While an incident is open, these follow the readings.
RUNNING = ("onset", "lost_m3", "lost_t", "message", "evidence")


def pack_early():
    """The story is too short for the real thresholds."""
    from monitor.store import packing, readings

    packing._DUE, readings.RECENT_READINGS = 8, 16


@pytest.fixture(scope="module")
def product():
    with Product() as started:
        started.call(pack_early)
        yield started


@pytest.fixture(params=PINS, ids=lambda pin: pin.name)
def pin(request):
    return request.param


@pytest.mark.parametrize(("changes", "packed_first"), CASES.values(), ids=CASES)
def test_the_daemon_goes_on_from_a_released_store(product, pin, changes, packed_first, tmp_path):
    before = SimpleNamespace(**shown_by(pin))
    was_open = {item["asset"]: item for item in before.incidents if not item["cleared"]}
    assert {item["id"] for item in was_open.values()} <= {page["id"] for page in before.pages}

    with Installation(pin, tmp_path, **changes) as site:
        for day in (story.UPGRADE, story.END) if packed_first else (story.END,):
            site.advance_to(day)
            product.run(site, "run", "--once")
            assert tanks_with_blocks(site) == set(story.TANKS)

        only_what_is_new_is_paged(site.pages(), was_open)
        incidents_go_on(before.incidents, product.show(site, "incidents", "all"))
        assert_kept(before.verdicts, product.show(site, "verdicts"))
        assert_kept(before.audit, product.show(site, "audit"))
        for tank in story.TANKS:
            today = product.show(site, "readings", tank, "--limit", 1000)
            readings_go_on(before.readings[tank], today, [row for row in site.rows if row["tank"] == tank])
        the_books_close_across_the_upgrade(product, site)
        the_shelving_ends_on_time(product, site, was_open[story.RESET])


def tanks_with_blocks(site):
    with closing(sqlite3.connect(site.folder / "tankwatch.db")) as store:
        return {tank for (tank,) in store.execute("SELECT asset FROM blocks")}


def assert_kept(released, today, but=()):
    """The release's keys have the values they had. There may be more keys."""
    if isinstance(released, dict):
        for key in released.keys() - set(but):
            if today[key] != released[key]:
                assert isinstance(released[key], dict | list), f"{key} is now {today[key]!r} in {released}"
                assert_kept(released[key], today[key])
    elif isinstance(released, list):
        assert len(today) == len(released)
        for pair in zip(released, today, strict=True):
            assert_kept(*pair, but)
    else:
        assert today == released


def only_what_is_new_is_paged(pages, was_open):
    raised = [(page["asset"], page["kind"]) for page in pages if page["state"] == "raised"]
    assert raised == [(story.ROBBED, "sudden_loss")]
    # A channel hears of a clearing only if the store remembers that it heard of the raising.
    others = [(page["id"], page["state"]) for page in pages if page["asset"] != story.ROBBED]
    assert others == [(was_open[story.DEAD_PROBE]["id"], "cleared")]


def incidents_go_on(released, today):
    today = {item["id"]: item for item in today}
    for item in released:
        now = today.pop(item["id"])
        # An assessment is what the learner makes of the incident at present.
        changing = ["assessment"] if item["cleared"] else ["assessment", *RUNNING]
        if item["kind"] == "sensor_fault":
            assert now["cleared"] > story.time_of(story.UPGRADE)
            changing += ["cleared", "state", "on_show"]
        if item["kind"] == "slow_loss":
            leaked = story.LEAK_M3_A_DAY * (story.END - story.LEAK_BEGINS)
            assert item["lost_m3"] < now["lost_m3"] == pytest.approx(leaked, rel=0.25)
        assert_kept(item, now, but=changing)
    assert [(item["asset"], item["kind"]) for item in today.values()] == [(story.ROBBED, "sudden_loss")]


def readings_go_on(released, today, rows):
    assert_kept(released, today[: len(released)])
    last, further = released[-1], today[len(released) :]
    assert [item["time"] for item in further] == [row["time"] for row in rows if row["time"] > last["time"]]
    assert None not in [item["score"] for item in further], "a model began its warm-up again"
    if further and last["book_error_m3"] is not None:
        # The leak has taken 16 m³ and the first theft 20, so a total that began again would jump.
        first = next(item["book_error_m3"] for item in further if item["book_error_m3"] is not None)
        assert first == pytest.approx(last["book_error_m3"], abs=2)


def the_books_close_across_the_upgrade(product, site):
    day = int(story.UPGRADE)
    product.run(site, "report", "--date", story.time_of(day)[:10], "--out", "spanning")
    [file] = (site.folder / "spanning").glob("*.csv")
    report = {row["asset"]: row for row in csv.DictReader(file.read_text("utf-8").splitlines())}
    meters = {(row["tank"], row["time"]): row for row in site.rows}
    for tank, lost in ((story.LEAKING, story.LEAK_M3_A_DAY), (story.RESET, 0), (story.ROBBED, 0)):
        opening, closing = (meters[tank, story.time_of(end)] for end in (day, day + 1))
        for meter in ("received_m3", "shipped_m3"):
            moved = float(closing[meter]) - float(opening[meter])
            assert float(report[tank][meter]) == pytest.approx(moved, abs=0.5), (tank, meter)
        assert float(report[tank]["unexplained_m3"]) == pytest.approx(-lost, abs=1), tank


def the_shelving_ends_on_time(product, site, shelved):
    site.advance_to(story.END, clock=story.SHELVED_UNTIL)
    product.run(site, "run", "--once")
    assert [page["id"] for page in site.pages() if page["unshelved"]] == [shelved["id"]]
