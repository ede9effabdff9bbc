"""The simulated terminal with a vapour space, in which harmless patterns recur and real faults happen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from monitor.alerts.incident import Incident
from monitor.arrays import Floats
from monitor.clock import HOUR
from monitor.daemon.commit import update_incidents
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.feedback.loop import Loop
from monitor.operations.operator import Operator, ReportedEvent
from monitor.simulator.climate import daily_swing, wander
from monitor.simulator.terminal import PlannedFault, Terminal, simulate, tank_name
from monitor.store.store import Store

EVERY, PER_DAY = 2 * HOUR, 12
# Each field's usual value, and the noise of its gauge.
FIELDS = {"pressure_kpa": (2.0, 0.02), "vapour_ppm": (60.0, 1.0), "roof_c": (20.0, 0.1)}

# For each field, what is added to successive readings, in standard deviations of the noise.
Shape = dict[str, Sequence[float]]
NUISANCES: dict[str, Shape] = {
    "sampling": {"pressure_kpa": [-40, -40, -35, -30, -20], "vapour_ppm": [30, 35, 30, 25, 15]},
    "purge": {"pressure_kpa": [35, 50, 50, 45, 30]},
    "roof wash": {"roof_c": [-60, -55, -45, -35, -25]},
}
FAULTS: dict[str, Shape] = {
    "blocked vent": {"pressure_kpa": [40, 80, 120, 160, 200, 240], "roof_c": [15, 20, 25, 25, 25, 25]},
    "vacuum": {"pressure_kpa": [-45, -60, -60, -60, -60]},
    "seal leak": {"vapour_ppm": [30, 45, 60, 70, 80, 80, 80]},
    "hot roof": {"roof_c": [50, 80, 90, 80, 60]},
    "hunting regulator": {"pressure_kpa": [-35, 35, -35, 35, -35, 35]},
    "flash": {"pressure_kpa": [45, 45, 40, 30, 25], "vapour_ppm": [40, 45, 40, 30, 20]},
}
# No verdict is ever given on these.
NEW_FAULTS: dict[str, Shape] = {
    "burst": {"pressure_kpa": [-300] * 5, "vapour_ppm": [400, 350, 300, 250, 200]},
    "cold spill": {"roof_c": [-60, -55, -50, -40, -30], "vapour_ppm": [40, 50, 50, 40, 30]},
    "overpressure": {"pressure_kpa": [300] * 5},
    "starved sensor": {"vapour_ppm": [-40] * 5},
}
# Too brief or too faint for the detector.
MISSED: dict[str, Shape] = {
    "puff": {"vapour_ppm": [20]},
    "flutter": {"pressure_kpa": [-5, 5, -5, 5]},
}
SHAPES = NUISANCES | FAULTS | NEW_FAULTS | MISSED


@dataclass(frozen=True)
class Episode:
    name: str
    tank: int
    # Counted in readings.
    step: int
    shape: Shape

    @classmethod
    def drawn(cls, name: str, tank: int, step: int, rng: np.random.Generator) -> "Episode":
        """No two are the same: the whole varies by a factor of two, and each value by 10% more."""
        size = np.exp(rng.uniform(-0.35, 0.35))
        shape: Shape = {
            field: (size * np.array(values) * rng.normal(1, 0.1, len(values))).tolist()
            for field, values in SHAPES[name].items()
        }
        return cls(name, tank, step, shape)

    @property
    def length(self) -> int:
        return max(map(len, self.shape.values()))


def terminal_with(
    episodes: Sequence[Episode], tanks: int, steps: int, seed: int, faults: Sequence[PlannedFault] = ()
) -> Terminal:
    """Each tank has its own working point and its own noise."""
    terminal = simulate(tanks, steps / PER_DAY, faults=faults, seed=seed)
    rng = np.random.default_rng([seed, 7])
    swing, columns = daily_swing(np.arange(steps) / PER_DAY), {}
    for field, (usual, noise) in FIELDS.items():
        deviations: Floats = rng.standard_normal((steps, tanks)) + swing[:, None]
        deviations += np.column_stack([wander(rng, steps, 1, 24) for _ in range(tanks)])
        for episode in episodes:
            added = episode.shape.get(field, ())
            deviations[episode.step : episode.step + len(added), episode.tank] += added
        values = usual * rng.uniform(0.7, 1.4, tanks) + noise * rng.uniform(0.7, 1.4, tanks) * deviations
        columns[field] = pl.Series(values.round(3).ravel())
    instances = terminal.config["instances"] | {"vapour": {"kind": "measurement", "fields": list(FIELDS)}}
    config = terminal.config | {"instances": instances}
    return replace(terminal, table=terminal.table.with_columns(**columns), config=config)


class Plant:
    """Feeds a terminal to the daemon's pipeline and learning loop, and gives simulated verdicts."""

    def __init__(self, terminal: Terminal, store: Store) -> None:
        self.store, self.operator = store, Operator(store, "simulated operator", "cli")
        self._readings = terminal.readings()
        self.restart()

    def restart(self) -> None:
        self.pipeline = Pipeline(self.store)
        self.loop = Loop(self.store, partial(update_incidents, self.store.site))

    def time(self, step: int) -> int:
        return int(self._readings.times[0]) + step * EVERY

    def feed(self, until: int) -> None:
        """Up to that step, which is left out."""
        times, fed = self._readings.times, max((asset.last_time for asset in self.store.assets()), default=0)
        rows = (times > fed) & (times < self.time(until))
        self.pipeline.take(Delivery("plant", self._readings[rows]))

    def think(self) -> None:
        self.loop.learn()
        self.loop.assess()
        self.loop.search()

    def run(self, until: int) -> None:
        self.feed(until)
        self.think()

    def report(self, episode: Episode, real: bool = True) -> None:
        """Nobody knows the very reading, so the window is wider than the episode."""
        start, end = self.time(episode.step - 3), self.time(episode.step + episode.length + 3)
        self.operator.report([ReportedEvent(tank_name(episode.tank), start, end, real, "simulated")])

    def alert_of(self, episode: Episode) -> Incident | None:
        start, end = self.time(episode.step), self.time(episode.step + episode.length + 8)
        found = self.store.incidents(tank_name(episode.tank), start, end)
        return next((item for item in found if item.kind == "outlier" and item.raised >= start), None)
