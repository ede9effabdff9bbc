"""Which channel carries what, and what `check` says of the rest."""

from typing import get_args

import pytest

from connectors.errors import UserError
from monitor.alerts.registry import KINDS
from monitor.config.loader import site_of
from monitor.config.notifications import KindName
from monitor.daemon.checkup.routes import check_routes
from monitor.daemon.notifications.routing import carries
from tests.servers.ports import HOST


def site_with(**channels):
    hook = {"type": "webhook", "url": f"http://{HOST}"}
    return site_of(
        {
            "instances": {"live": {"kind": "measurement", "fields": ["level"]}},
            "inventory": {"level": "level", "area": 100},
            "movements": {},
            "groups": {"RACK": ["T1", "T2"]},
            "notifications": [hook | {"name": name} | keys for name, keys in channels.items()],
        }
    )


def carriers(site, asset, kind, priority="high"):
    return " ".join(one.name for one in site.notifications if carries(site, {}, one, asset, kind, priority))


def gaps(**channels):
    return [result.text.partition(";")[0] for result in check_routes(site_with(**channels))]


def test_the_config_knows_every_kind():
    assert set(get_args(KindName)) == set(KINDS), "list the kind in monitor/config/notifications.py"


def test_a_group_takes_in_its_tanks_and_a_tank_its_group_but_not_its_neighbour():
    both = {"groups": ["RACK"], "assets": ["T3"], "kinds": ["gain"]}
    site = site_with(rack={"groups": ["RACK"]}, one={"assets": ["T1"]}, both=both)
    assets = ("T1", "T2", "RACK", "T3", "T4")
    assert [carriers(site, asset, "slow_loss") for asset in assets] == [
        "rack one",
        "rack",
        "rack one",
        "",
        "",
    ]
    assert [carriers(site, asset, "gain") for asset in ("T2", "T3", "T4")] == ["rack both", "both", ""]
    assert not carriers(site, "T1", "gain", "low")


def test_a_silent_source_concerns_every_asset():
    site = site_with(one={"assets": ["T1"]}, leaks={"kinds": ["slow_loss"]})
    assert carriers(site, "plant", "silence") == carriers(site, "store", "disk_space") == "one"
    assert not carriers(site, "T2", "silence", "medium")


@pytest.mark.parametrize("kind", ["silence", "set_aside", "disk_space"])
def test_trouble_with_the_watch_that_nobody_asked_for_goes_to_all(kind):
    leaks, late = {"kinds": ["slow_loss"]}, {"escalate_after": "1h"}
    site = site_with(leaks=leaks, minor={"priorities": ["low"]}, boss=late, owner=leaks | late)
    assert carriers(site, "T9", kind) == "leaks boss"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"kinds": ["leak"]}, "kinds.0: must be 'sudden_loss', 'slow_loss'"),
        ({"groups": ["RAK"]}, "groups.0: .* no RAK; use one of: RACK"),
        ({"assets": []}, "at least 1"),
    ],
)
def test_a_filter_that_can_match_nothing_is_refused(keys, words):
    with pytest.raises(UserError, match=words):
        site_with(one=keys)


def test_check_names_what_no_channel_would_carry():
    assert gaps(one={"assets": ["T1", "RACK", "T9"]}, every={}) == [
        "neither the config nor the store knows T9"
    ]
    assert gaps() == gaps(every={}) == gaps(one={"assets": ["T1"]}, every={}) == []
    losses = {"kinds": ["sudden_loss", "slow_loss", "transfer_mismatch", "limit"]}
    assert gaps(losses=losses) == ["no channel carries sensor_fault on any asset"]
    assert gaps(losses=losses, one={"assets": ["T1"]}) == [
        "no channel carries sensor_fault on T2 or on assets that no channel names"
    ]
    for keys in ({"priorities": ["medium"]}, {"escalate_after": "1h"}):
        assert gaps(one=keys) == ["no channel is told at once of high priority"]
