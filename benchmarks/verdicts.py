"""After 40 simulated verdicts, how many later alerts are lowered? `python -m benchmarks.verdicts [SEEDS]`"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path

import numpy as np

from benchmarks.verdicts_site import FAULTS, MISSED, NEW_FAULTS, NUISANCES, Episode, Plant, terminal_with
from monitor.store.feedback import assessments, origins
from monitor.store.store import open_store

VERDICTS = 40
_TRAINING_TANKS, _TRAINING_ROUNDS = 8, 6
# In readings: the first episode, the distance between two on one tank, and how long each is followed closely.
_FIRST, _APART, _FOLLOWED = 240, 48, 5


@dataclass
class Tally:
    # By "nuisance", "known fault" and "new fault".
    alerts: Counter[str] = field(default_factory=Counter)
    lowered: Counter[str] = field(default_factory=Counter)
    # For each alert: the likelihood shown when it was raised, and whether it was real.
    forecasts: list[tuple[float, bool]] = field(default_factory=list)

    def real(self) -> tuple[int, int]:
        """Lowered, and all."""
        return self.lowered.total() - self.lowered["nuisance"], self.alerts.total() - self.alerts["nuisance"]


def measure(nuisances: list[str], seed: int, folder: Path, tanks: int = 40, rounds: int = 5) -> Tally:
    """The verdicts are on eight tanks. The alerts that are counted come later, on `tanks` others."""
    rng, later = np.random.default_rng(seed), _FIRST + _TRAINING_ROUNDS * _APART
    training = _episodes(nuisances, list(FAULTS), range(_TRAINING_TANKS), range(_FIRST, later, _APART), rng)
    starts = range(later, later + rounds * _APART, _APART)
    others = range(_TRAINING_TANKS, _TRAINING_TANKS + tanks)
    tested = _episodes(nuisances, [*FAULTS, *NEW_FAULTS], others, starts, rng)
    terminal = terminal_with(training + tested, others.stop, starts.stop, seed)

    with open_store(terminal.site(store=f"sqlite:///{folder}/tankwatch.db")) as store:
        plant, tally = Plant(terminal, store), Tally()
        plant.feed(later)
        marked = [(alert, episode) for episode in training if (alert := plant.alert_of(episode))][:VERDICTS]
        assert len(marked) == VERDICTS
        for count, (alert, episode) in enumerate(marked, 1):
            plant.operator.mark(alert.id, real=episode.name not in NUISANCES, note="simulated")
            # A fit on the first 24, and then online updates.
            if count >= 24 and count % 8 == 0:
                plant.think()
        for start in starts:
            _follow(plant, [episode for episode in tested if episode.step == start], tally)
    return tally


def _episodes(
    nuisances: list[str], faults: list[str], tanks: range, steps: range, rng: np.random.Generator
) -> list[Episode]:
    """Half of each round are nuisances."""
    names = [rng.permutation([rng.choice(nuisances if n % 2 else faults) for n in tanks]) for _ in steps]
    return [
        Episode.drawn(str(name), tank, step, rng)
        for step, own in zip(steps, names, strict=True)
        for tank, name in zip(tanks, own, strict=True)
    ]


def _follow(plant: Plant, episodes: list[Episode], tally: Tally) -> None:
    """A reading at a time. A nuisance must be low from first to last; a fault counts if it ever was."""
    seen: dict[int, list[assessments.Assessment]] = {}
    start = episodes[0].step
    for until in (*range(start + 1, start + _FOLLOWED + 1), start + _APART):
        plant.run(until)
        alerts = {episode.tank: alert.id for episode in episodes if (alert := plant.alert_of(episode))}
        with plant.store.reading() as connection:
            found = assessments.of(connection, list(alerts.values()))
        for tank, key in alerts.items():
            seen.setdefault(tank, []).append(found[key])
    for episode in (episode for episode in episodes if episode.tank in seen):
        looks, real = seen[episode.tank], episode.name not in NUISANCES
        sort = "new fault" if episode.name in NEW_FAULTS else "known fault" if real else "nuisance"
        tally.alerts[sort] += 1
        tally.lowered[sort] += (any if real else all)(look.lowered_from for look in looks)
        tally.forecasts += [] if looks[0].likelihood is None else [(looks[0].likelihood, real)]


def measure_missed(event: str, seed: int, folder: Path) -> tuple[int, int, int]:
    """Eight events are reported. Then come 60 days, with two events on each of 16 other tanks.

    Gives those that the learner found, those that the detector missed, and the learner's other alerts.
    """
    rng, later, tanks = np.random.default_rng(seed), 420, 24
    reported = [Episode.drawn(event, tank, _FIRST + 20 * tank, rng) for tank in range(_TRAINING_TANKS)]
    tested = [
        Episode.drawn(event, tank, later + start + int(rng.integers(300)), rng)
        for tank, start in product(range(_TRAINING_TANKS, tanks), (20, 380))
    ]
    terminal = terminal_with(reported + tested, tanks, later + 720, seed)
    with open_store(terminal.site(store=f"sqlite:///{folder}/tankwatch.db")) as store:
        plant = Plant(terminal, store)
        plant.feed(later)
        for episode in reported:
            plant.report(episode)
        for until in range(later + 60, later + 721, 60):
            plant.run(until)
        with store.reading() as connection:
            learned = {incident.id for incident in origins.learned(connection)}
        alerts = [alert.id for episode in tested if (alert := plant.alert_of(episode))]
    found = len(learned.intersection(alerts))
    return found, len(tested) - len(alerts) + found, len(learned) - found


def lowering(nuisances: list[str], seeds: range) -> Iterator[str]:
    forecasts = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            tally = measure(nuisances, seed, Path(folder))
        forecasts += tally.forecasts
        sorts = ("nuisance", "known fault", "new fault")
        shares = (f"{tally.lowered[sort]} of {tally.alerts[sort]} {sort}s" for sort in sorts)
        yield f"{' + '.join(nuisances)}, seed {seed}: lowered {', '.join(shares)}"
    likelihood, real = np.array(forecasts).T
    for low, high in ((0, 0.2), (0.2, 0.8), (0.8, 1.01)):
        if (own := (likelihood >= low) & (likelihood < high)).any():
            yield f"  {own.sum()} shown as {likelihood[own].mean():.0%} real; {real[own].mean():.0%} were"


def finding(event: str, seeds: range) -> Iterator[str]:
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            found, missed, other = measure_missed(event, seed, Path(folder))
        yield f"{event}, seed {seed}: {found} of {missed} found, {other} other alerts"


def main(seeds: range) -> None:
    sites = [*([name] for name in NUISANCES), list(NUISANCES)]
    for line in chain(
        *(lowering(site, seeds) for site in sites), *(finding(event, seeds) for event in MISSED)
    ):
        print(line, flush=True)


if __name__ == "__main__":
    main(range(1, 1 + (int(sys.argv[1]) if len(sys.argv) > 1 else 2)))
