"""One simulated site for all the tests: four weeks with verdicts to give, and what comes after."""

import json
from functools import cache

import numpy as np

from benchmarks.verdicts_site import FAULTS, NUISANCES, Episode, Plant, terminal_with
from monitor.simulator.terminal import PlannedFault
from monitor.store import outbox
from monitor.store.feedback import assessments
from monitor.store.store import open_store

TANKS, PRESENT, SOON, STEPS = 10, 480, 500, 600
# Never contacted: with no worker to deliver them, messages stay in the outbox.
OUTPUTS = {
    "outputs": {"influxdb": {"url": "http://127.0.0.1", "api": "v1", "database": "unused"}},
    "notifications": [
        {"type": "webhook", "name": "pager", "url": "http://127.0.0.1", "priorities": ["high", "medium"]},
        {"type": "webhook", "name": "diary", "url": "http://127.0.0.1", "priorities": ["low"]},
    ],
}
_RNG = np.random.default_rng(0)
_ROUNDS = range(240, PRESENT, 48)
FALSE = [Episode.drawn("sampling", tank, step, _RNG) for step in _ROUNDS for tank in (0, 1, 2)]
REAL = [
    Episode.drawn(name, 3 + number % 2, _ROUNDS[number // 2], _RNG)
    for number, name in enumerate([*FAULTS, *FAULTS][:10])
]
MISSED = [Episode.drawn("puff", 5 + number % 3, 300 + 24 * number, _RNG) for number in range(7)]

NUISANCE = Episode("sampling", 5, SOON, NUISANCES["sampling"])
FAULT = Episode.drawn("vacuum", 6, SOON, _RNG)
STRANGER = Episode.drawn("burst", 7, SOON, _RNG)
# It begins as sampling does, and does not end.
HATCH_LEFT_OPEN = Episode("hatch", 8, SOON, {"pressure_kpa": [-40] * 60, "vapour_ppm": [32] * 60})
PUFF = Episode("puff", 9, SOON, {"vapour_ppm": [20]})
SECOND_PUFF = Episode("puff", 9, SOON + 60, {"vapour_ppm": [20]})
THEFT_TANK = 0


@cache
def terminal():
    later = [NUISANCE, FAULT, STRANGER, HATCH_LEFT_OPEN, PUFF, SECOND_PUFF]
    thefts = [PlannedFault("theft", THEFT_TANK, (SOON + 0.5) / 12, size=40)]
    return terminal_with([*FALSE, *REAL, *MISSED, *later], TANKS, STEPS, seed=2, faults=thefts)


def plant_at(url, **sections):
    return Plant(terminal(), open_store(terminal().site(store=url, **sections)))


def mark(plant, episodes, real):
    for episode in episodes:
        plant.operator.mark(plant.alert_of(episode).id, real, "simulated")


def train(plant):
    mark(plant, FALSE, real=False)
    mark(plant, REAL, real=True)
    plant.think()


def assessment(plant, incident):
    with plant.store.reading() as connection:
        return assessments.of(connection, [incident.id]).get(incident.id)


def learner_status(plant):
    with plant.store.reading() as connection:
        return " ".join(assessments.learner_status(connection))


def queued(plant, channel):
    with plant.store.reading() as connection:
        return [message.body for message in outbox.waiting(connection, channel)]


def told(plant, name, incident):
    """What waits for that channel about the incident."""
    events = map(json.loads, queued(plant, f"notify:{name}"))
    return [(event["state"], event["priority"]) for event in events if event["id"] == incident.id]
