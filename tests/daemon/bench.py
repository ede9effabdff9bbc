"""The daemon's parts inside the test's own process."""

import json

import numpy as np

from monitor.config.loader import load_site
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.daemon.work import Delivery
from monitor.engine.replay import Replay
from monitor.store.store import open_store
from tests.daemon.plant import TERMINAL, queued
from tests.servers.ports import HOST, free_port

# Nothing listens there. With no worker to deliver them, messages stay in the outbox.
_NOWHERE = f"http://{HOST}:{free_port()}"
OUTPUTS = {
    "outputs": {"influxdb": {"url": _NOWHERE, "api": "v1", "database": "unused"}},
    "notifications": [{"type": "webhook", "url": _NOWHERE, "priorities": ["high", "medium", "low"]}],
}


def store_at(url, **sections):
    return open_store(TERMINAL.site(store=url, **OUTPUTS | sections))


def feed(store, readings, pipeline=None):
    """Without a pipeline, as after a restart."""
    pipeline = pipeline or Pipeline(store)
    pipeline.take(Delivery("plant", readings))
    return pipeline


def fed_in_parts_and_replayed(store, readings, rng):
    pipeline, replay = Pipeline(store), Replay(store.site, "plant")
    for part in np.split(np.arange(len(readings)), np.unique(rng.integers(1, len(readings), 40))):
        feed(store, readings[part], pipeline)
    list(replay.run([readings]))
    return replay


def paged(store):
    return [json.loads(body) for body in queued(store, "notify:webhook")]


def run_once(config):
    """Gives the parts that failed, with their errors."""
    with open_store(load_site(config)) as store:
        worker = Worker(store, Metrics())
        worker.run_once()
    return {trouble.part: trouble.error for trouble in worker.failing()}


judge_anew = Pipeline.take_amendments
