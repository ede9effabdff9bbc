"""What a release made public stays. If this fails, put it back: the pin is not recorded again."""

import re

import pytest

from tests.release import signatures, surface
from tests.release.facts import broken, of_schema
from tests.release.installation import PINS
from tests.release.product import CHECKOUT


@pytest.mark.parametrize("pin", PINS, ids=lambda pin: pin.name)
def test_nothing_public_is_gone_or_newly_required(pin, tmp_path):
    pinned = set((pin / "surface.txt").read_text("utf-8").splitlines())
    if breaks := broken(pinned, surface.collect(CHECKOUT, pin, tmp_path)):
        pytest.fail("\n".join([f"since release {pin.name}:", *breaks]), pytrace=False)


def test_the_next_pin_will_hold_all_public_packages():
    facts = signatures.of_packages()
    assert {re.split("[.:]", fact)[1] for fact in facts} == {
        "anomaly",
        "gauging",
        "mil",
        "replay",
        "ReplayResult",
    }
    assert "python monitor.gauging.CapacityTable.volume: takes level by name" in facts


def section(required=(), **keys):
    return {"type": "object", "properties": keys, "required": list(required)}


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("today", "breaks"),
    [
        (section(["url"], url=TEXT, name=TEXT, login=section(["user"], user=TEXT)), []),
        (section(url=TEXT, name=TEXT), []),
        (section(["url"], url=TEXT, title=TEXT), ["gone: site.name: string"]),
        (section(["url", "name"], url=TEXT, name=TEXT), ["new: site: requires name"]),
        (section(["url", "user"], url=TEXT, name=TEXT, user=TEXT), ["new: site: requires user"]),
    ],
    ids=["a new section", "made optional", "renamed", "made required", "a new required key"],
)
def test_which_changes_are_breaks(today, breaks):
    schemas = section(["url"], url=TEXT, name=TEXT), today
    assert broken(*(set(of_schema("site", schema, schema, is_input=True)) for schema in schemas)) == breaks
