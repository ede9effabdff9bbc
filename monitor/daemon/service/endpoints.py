"""/healthz, /readyz and /metrics, served beside the console."""

from contextlib import suppress

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from connectors.errors import Unavailable, UserError
from monitor.daemon.service.worker import Worker
from monitor.store.room import Room, room_of
from monitor.store.store import Store


def add_endpoints(app: FastAPI, worker: Worker) -> None:
    store, metrics = worker.pipeline.store, worker.pipeline.metrics
    writing = worker.store_watch.trouble
    app.state.store_trouble = writing

    @app.get("/healthz", tags=["daemon"])
    async def healthz() -> JSONResponse:
        """200 while the daemon runs. An outage elsewhere is no reason to restart it."""
        alive = worker.is_alive()
        return JSONResponse({"alive": alive}, 200 if alive else 503)

    @app.get("/readyz", tags=["daemon"])
    def readyz() -> JSONResponse:
        """200 while the store can be written and every source answers. A failing output is only named."""
        waiting = [feed.trouble.part for feed in worker.feeds if feed.trouble.error or not feed.tried]
        if writing.error or not _answers(store):
            waiting.append("store")
        # Names only: this page needs no login.
        failing = [trouble.part for trouble in worker.failing()]
        return JSONResponse(
            {"ready": not waiting, "waiting_for": waiting, "failing": failing}, 503 if waiting else 200
        )

    @app.get("/metrics", tags=["daemon"])
    def prometheus() -> Response:
        """The daemon's figures, in Prometheus's text format."""
        room = CollectorRegistry()
        with suppress(Unavailable, UserError):
            _measure(room_of(store.database), room)
            metrics.refresh(store)
        return Response(
            generate_latest(metrics.registry) + generate_latest(room), media_type=CONTENT_TYPE_LATEST
        )


def _answers(store: Store) -> bool:
    try:
        store.ping()
    except (Unavailable, UserError):
        return False
    return True


def _measure(room: Room, registry: CollectorRegistry) -> None:
    """A figure that is not known is left out."""
    Gauge("tankwatch_store_size_bytes", "Size of the store.", registry=registry).set(room.size)
    if room.free is not None:
        Gauge("tankwatch_store_free_bytes", "Free space on the store's disk.", registry=registry).set(
            room.free
        )
