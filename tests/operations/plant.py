"""A store of a simulated terminal whose last reading is recent, and its fixtures."""

import shutil
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import polars as pl
import pytest
import yaml

from monitor.config.loader import load_site
from monitor.daemon.embedded import ingest
from monitor.operations.operator import Operator
from monitor.simulator.terminal import PlannedFault, Terminal, simulate
from monitor.store.store import Store, open_store

# The leaking tank's name, which must stay text everywhere.
ODD = "=../T 1?a=&#%2F\\\"'<script>alert(1)</script>罐"
ZONE = "Asia/Shanghai"
_DAYS = 24


@cache
def terminal():
    faults = [
        PlannedFault("slow_leak", 0, 19, size=2),
        PlannedFault("theft", 1, 20),
        PlannedFault("setting_change", 2, 22),
    ]
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    made = simulate(4, _DAYS, faults=faults, start=hour - timedelta(days=_DAYS, hours=-2))
    config = made.config | {"readings": made.config["readings"] | {"timezone": ZONE}}
    return replace(made, table=made.table.with_columns(pl.col("tank").replace("T101", ODD)), config=config)


@dataclass
class Plant:
    terminal: Terminal
    config: Path
    store: Store

    def __post_init__(self):
        self.anna = Operator(self.store, "anna", "cli")
        by_kind = {incident.kind: incident.id for incident in self.store.incidents()}
        self.leak, self.theft, self.setting = (
            by_kind[k] for k in ("slow_loss", "sudden_loss", "setting_change")
        )
        self.last = self.store.asset("T104").last_time


def _configure(folder, **sections):
    config = folder / "site.yaml"
    config.write_text(yaml.safe_dump(terminal().config | sections, sort_keys=False), encoding="utf-8")
    return config


@pytest.fixture(scope="session")
def filled_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    with open_store(load_site(_configure(folder))) as store:
        ingest(store, terminal().readings())
    return folder / "tankwatch.db"


@pytest.fixture
def sections():
    """More sections of the config; a test module may override this."""
    return {}


@pytest.fixture
def plant(filled_store, tmp_path, sections):
    shutil.copy(filled_store, tmp_path)
    config = _configure(tmp_path, **sections)
    with open_store(load_site(config)) as store:
        yield Plant(terminal(), config, store)


@pytest.fixture
def postgres_plant(postgres, tmp_path):
    config = _configure(tmp_path, store=postgres)
    with open_store(load_site(config)) as store:
        ingest(store, terminal().readings())
        yield Plant(terminal(), config, store)
