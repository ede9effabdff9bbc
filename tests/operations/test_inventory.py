"""The inventory: each tank's figures, its time to a limit, and what the totals leave out."""

import math

import httpx
import numpy as np
import pytest

from monitor.cli.text.inventory import inventory_tables
from monitor.clock import HOUR, MINUTE
from monitor.config.console import ConsoleSettings
from monitor.config.loader import site_of
from monitor.ingest.readings import Readings
from monitor.operations.assets import list_assets
from monitor.operations.inventory.ahead import keep_holdings, table_tops
from monitor.operations.inventory.site import inventory
from monitor.store.database import now
from monitor.store.store import open_store
from monitor.web.app import create_app
from monitor.web.glance import glances
from monitor.web.server import serving
from tests.daemon.bench import feed

SPHERE = {"shape": {"type": "sphere", "diameter": 14}}


def stocked(url, tanks, every="1h", **sections):
    """`tanks` have their levels, or their columns. `age` is that of the last reading."""
    site = site_of(
        {
            "store": url,
            "readings": {"every": every},
            "instances": {"live": {"kind": "measurement", "fields": ["level", "heat"]}},
            "fields": {"level": {"unit": "mm", "range": [0, 15], "limits": {"high": 13000, "low": 1000}}},
            "inventory": {"level": "level", "area": 100, "temperature": "heat", "product": "diesel"}
            | {"expansion": 0.001, "density": 0.8, "inlet": "inlet"},
        }
        | sections
    )
    store, step = open_store(site), site.spacing_of("plant")
    for name, given in tanks.items():
        columns = {"heat": 20, "inlet": 1, "age": 0} | (
            given if isinstance(given, dict) else {"level": given}
        )
        count = len(columns["level"])
        numbers = np.column_stack([np.broadcast_to(columns[f], count) for f in site.field_names]).astype(
            float
        )
        times = now() - columns["age"] - step * np.arange(count)[::-1]
        feed(store, Readings(times, np.full(count, name, object), numbers))
    return store


def test_the_level_bar_ends_at_the_tanks_top_and_never_at_its_range(tmp_path):
    own = {
        "T1": {"inventory": SPHERE},
        "T2": {"inventory": {"gauge_height": 10}},
        "T3": {"fields": {"level": {"limits": {"high": 8}}}},
    }
    tanks, wide = {f"T{n}": [7, 7, 7] for n in range(1, 5)}, {"level": {"range": [-1, 60]}}
    with stocked(f"sqlite:///{tmp_path}/store.db", tanks, fields=wide, assets=own) as store:
        for _ in ("read from the table", "as stored"):
            bars = [(one.has_top, one.fill) for one in glances(store, list_assets(store))]
            assert bars == [(True, 7 / 14), (True, 7 / 10), (True, 7 / 8), (False, None)]
            list(keep_holdings(store))
        assert inventory(store).tanks[3].room_m3 is None


def hours_left(tank):
    return (tank.reaches.time - tank.last_time) / HOUR


@pytest.mark.parametrize("on_postgres", [False, True])
def test_figures_doubts_and_totals_in_the_warm_up(request, tmp_path, on_postgres):
    url = request.getfixturevalue("postgres") if on_postgres else f"sqlite:///{tmp_path}/store.db"
    tanks = {
        "T2": {"level": [8, 9, 10], "heat": 30},
        "T10": {"level": [8, 9, 10], "age": 9 * HOUR},
        "T3": [8, 9, 99],
        "T4": {"level": [5, 5, 5], "heat": [20, 20, np.nan]},
    }
    with stocked(url, tanks, assets={"T5": {"inventory": {"product": "petrol"}}}) as store:
        found = inventory(store)
        with (
            serving(create_app(store.site, store), ConsoleSettings(port=0)) as address,
            httpx.Client(base_url=address, timeout=60, trust_env=False) as web,
        ):
            assert web.get("/api/v1/inventory").json() == found.model_dump(mode="json")
            pages = [web.get(path).text for path in ("/inventory", "/", "/asset?name=T2")]
        text = "\n".join(inventory_tables(found, store.site))
    filling, faulty, no_probe, stale, unheard = found.tanks
    assert (filling.standard_m3, filling.mass_t) == pytest.approx((1000 / 1.01, 800 / 1.01))
    assert (filling.room_m3, filling.room_to, filling.rate_m3_per_hour) == (300, "high_limit", 100)
    assert (filling.reaches.limit, hours_left(filling)) == ("high", 3)
    assert all("High limit in about 3 h" in shown for shown in (*pages, text))
    assert (stale.standard_m3, stale.movement, stale.reaches) == (1000, None, None)
    assert (faulty.level_m, faulty.standard_m3, faulty.room_m3, faulty.movement) == (None,) * 4
    codes = [{doubt.code for doubt in tank.doubts} for tank in (stale, faulty, no_probe, unheard)]
    assert codes == [{"stale"}, {"gauge_fault"}, {"not_judged", "incomplete"}, {"no_readings"}]
    diesel, petrol = found.products
    assert diesel.standard_m3.value == pytest.approx(1000 / 1.01 + 1500)
    assert (diesel.standard_m3.missing, diesel.doubtful) == (["T3"], ["T2", "T4", "T10"])
    assert (petrol.mass_t.value, petrol.mass_t.missing) == (None, ["T5"])
    assert "Missing from volume, mass, room: T3." in text


def test_room_and_time_follow_the_tanks_shape_and_gauge(tmp_path):
    def held(level):
        return math.pi * level**2 * (7 - level / 3)

    unlimited, by_ullage = {"level": {"limits": None}}, {"ullage": "level", "gauge_height": 15}
    assets = {
        "A": {"inventory": SPHERE},
        "B": {"inventory": SPHERE, "fields": unlimited},
        "C": {"fields": unlimited},
        "D": {"inventory": by_ullage},
        "E": {"inventory": {"table": {"path": "no.csv", "level_unit": "m", "volume_unit": "m3"}}},
    }
    tanks = dict.fromkeys("ABCE", (8, 9, 10)) | {"D": (7, 6, 5)}
    with stocked(f"sqlite:///{tmp_path}/store.db", tanks, assets=assets) as store:
        sphere, no_limit, upright, ullage, no_table = inventory(store).tanks
    assert hours_left(sphere) == pytest.approx((held(13) - held(10)) / (held(10) - held(9)), rel=0.001)
    assert (no_limit.room_to, no_limit.room_m3) == (
        "table_top",
        pytest.approx(held(14) - held(10), rel=0.001),
    )
    assert (upright.room_to, upright.room_m3, upright.reaches) == ("range_top", 500, None)
    assert (ullage.level_m, ullage.room_m3, ullage.reaches.limit, hours_left(ullage)) == (10, 400, "low", 4)
    assert (no_table.level_m, no_table.standard_m3, no_table.room_m3) == (10, None, None)


def test_only_what_moves_now_is_a_movement(tmp_path):
    minutes = np.arange(150)
    tanks = {
        "closed": {"level": 5 + minutes / 100, "inlet": minutes < 149},
        "emptying": 9 - minutes / 100,
        "slow": 5 + minutes / 3000,
        "started": 5 + np.maximum(minutes - 146, 0) / 100,
        "stopped": 5 + np.minimum(minutes, 145) / 100,
        "warming": {"level": 10 * (1 + minutes / 30_000), "heat": 20 + minutes / 30},
    }
    with stocked(f"sqlite:///{tmp_path}/store.db", tanks, "1min") as store:
        found = inventory(store).tanks
    assert [tank.rate_m3_per_hour for tank in found] == pytest.approx([0, -60, 2, 60, 0, 0])
    assert found[1].reaches.time - found[1].last_time == pytest.approx(651 * MINUTE)


def test_a_new_table_moves_the_top_before_the_daemon_has_caught_up(tmp_path):
    table = {"path": tmp_path / "{asset}.csv", "level_unit": "m", "volume_unit": "m3"}
    (tmp_path / "T1.csv").write_text("level,volume\n0,0\n15,1500\n")
    url, tanks = f"sqlite:///{tmp_path}/store.db", {"T1": [8, 9, 10]}
    with stocked(url, tanks, inventory={"level": "level", "table": table}) as store:
        list(keep_holdings(store))
        (tmp_path / "T1.csv").write_text("level,volume\n0,0\n10.5,1050\n")
        assert table_tops(store, ["T1"]) == {"T1": 10.5}
