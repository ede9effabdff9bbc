"""The realistic terminal, run through the engine."""

from datetime import UTC, datetime

from monitor.simulator.realistic.terminal import simulate_realistic
from tests.engine.running import START
from tests.inventory.tanks import Watched


def watch_realistic(folder, *arguments, **settings):
    terminal = simulate_realistic(*arguments, start=datetime.fromtimestamp(START / 1e6, UTC), **settings)
    return terminal, Watched(terminal.site_in(folder), terminal.readings())
