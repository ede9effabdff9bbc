"""/healthz, /readyz and /metrics, served beside the console."""

from contextlib import suppress

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from connectors.errors import Unavailable, UserError
from monitor.daemon.worker import Worker


def add_endpoints(app: FastAPI, worker: Worker) -> None:
    store, metrics = worker.pipeline.store, worker.pipeline.metrics

    @app.get("/healthz", tags=["daemon"])
    async def healthz() -> JSONResponse:
        """200 while the daemon runs. An outage elsewhere is no reason to restart it."""
        alive = worker.is_alive()
        return JSONResponse({"alive": alive}, 200 if alive else 503)

    @app.get("/readyz", tags=["daemon"])
    def readyz() -> JSONResponse:
        """200 while the store and every source answer. A failing output is only named: messages can wait."""
        waiting = [feed.trouble.part for feed in worker.feeds if feed.trouble.error or not feed.tried]
        try:
            store.ping()
        except (Unavailable, UserError):
            waiting.append("store")
        # Names only: this page needs no login.
        failing = [trouble.part for trouble in worker.failing()]
        return JSONResponse(
            {"ready": not waiting, "waiting_for": waiting, "failing": failing}, 503 if waiting else 200
        )

    @app.get("/metrics", tags=["daemon"])
    def prometheus() -> Response:
        """The daemon's figures, in Prometheus's text format."""
        with suppress(Unavailable, UserError):
            metrics.refresh(store)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
